#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace muster {

/// What an agent has. Names are in lower case; a name may have several values, or none.
using Attributes = std::map<std::string, Strings>;

/// Adds "name=value" or a bare "name". Throws InputError.
void add_attribute(Attributes& attributes, std::string_view assignment);

/// Removes one "name=value", or all of a bare "name". Says whether there was any.
bool remove_attribute(Attributes& attributes, std::string_view assignment);

/// "browser=chrome,edge".
std::string describe_attribute(const std::string& name, const Strings& values);

/// `k`, `k=v`, `k!=v`, or a comparison of numbers or versions such as `k>=8`.
class Requirement {
 public:
  /// Throws InputError.
  explicit Requirement(std::string_view text);

  bool met_by(const Attributes& attributes) const;
  const std::string& name() const { return name_; }

 private:
  bool met_by_value(const std::string& value) const;

  std::string name_;
  std::string comparison_;
  std::string value_;
};

bool meets_all(const Attributes& attributes, const Strings& requirements);

}  // namespace muster
