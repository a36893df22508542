#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/plan/plan.h"

namespace muster {

/// The key under which a named configuration's name appears among its values.
inline constexpr const char* configuration_name_key = "configuration";

/// The configurations that a suite is to run in.
struct Matrix {
  std::map<std::string, Strings> axes;
  std::vector<Configuration> named;  ///< Each is combined with every cell of the axes.
  std::vector<StringMap> exclude;    ///< Drops the cells that have all the values of one of these.
  Strings environment_only;          ///< Keys that ask nothing of an agent.
};

/// Adds or replaces an axis written "key=a,b". Throws InputError.
void set_axis(Matrix& matrix, const std::string& text);

/// Throws InputError past 10,000 cells.
std::vector<Configuration> expand(const Matrix& matrix);

/// `text` with a configuration's values in place of each "{key}".
std::string fill_in(std::string text, const StringMap& values);

}  // namespace muster
