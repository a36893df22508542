#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/plan/plan.h"

namespace muster {

/// The tests of one source that a plan asks for by name. A row stands for its test, if the listing has no rows for
/// that.
class NamedTests {
 public:
  NamedTests(const Plan& plan, const Suite& suite, const StringMap& configuration);

  bool has_whole_source() const { return by_name_.contains(""); }

  /// The first item of `Plan::only` that asks for it. Null if none does.
  const NamedTest* find(const TestCase& test) const;

  Strings missing_from(const std::vector<TestCase>& found) const;

 private:
  std::unordered_map<std::string_view, const NamedTest*> by_name_;
  std::unordered_map<std::string_view, const NamedTest*> by_name_without_row_;
};

}  // namespace muster
