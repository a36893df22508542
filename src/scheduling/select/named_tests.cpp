#include "scheduling/select/named_tests.h"

#include <algorithm>
#include <unordered_set>

namespace muster {

NamedTests::NamedTests(const Plan& plan, const Suite& suite, const StringMap& configuration) {
  for (const NamedTest& test : plan.only) {
    if (!test.is_in(suite.name, configuration)) continue;
    by_name_.emplace(test.name, &test);
    by_name_without_row_.emplace(name_without_row(test.name), &test);
  }
}

const NamedTest* NamedTests::find(const TestCase& test) const {
  const auto& index = test.hides_rows ? by_name_without_row_ : by_name_;
  const auto found = index.find(test.name);
  return found != index.end() ? found->second : nullptr;
}

Strings NamedTests::missing_from(const std::vector<TestCase>& found) const {
  if (by_name_.empty()) return {};
  std::unordered_set<std::string_view> listed{""};
  std::unordered_set<std::string_view> hiding_rows;
  for (const TestCase& test : found) (test.hides_rows ? hiding_rows : listed).insert(test.name);
  Strings missing;
  for (const auto& [name, test] : by_name_) {
    if (!listed.contains(name) && !hiding_rows.contains(name_without_row(name))) missing.emplace_back(name);
  }
  std::ranges::sort(missing);
  return missing;
}

}  // namespace muster
