#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "core/matrix.h"

namespace muster {

inline constexpr Seconds default_timeout_s = 30 * 60;

/// A suite as the user asked for it, before its target is looked at.
struct SuiteRequest {
  Suite suite{.timeout_s = default_timeout_s};
  Matrix matrix;
  std::string place;  ///< "muster.toml:12", or empty for the command line.
};

struct PlanFile {
  Plan plan;  ///< Without suites.
  std::vector<SuiteRequest> suites;
  SuiteRequest defaults;  ///< What [run] gives every suite.
};

/// Reads a muster.toml. A [[suite]] may also have the keys in `runner_options`. Throws InputError.
PlanFile read_plan_file(const fs::path& file, const Strings& runner_options);

/// An absolute path, from one as a user writes it on any platform.
std::string resolve_path(const fs::path& base, const std::string& written);

}  // namespace muster
