#include "scheduling/select/expectations.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {

Expectations::Expectations(const Plan& plan) {
  for (const std::string& filter : plan.required_tests) unmatched_.emplace(filter, Filter(filter));
}

void Expectations::add_listing(const Suite& suite, const StringMap& configuration, const std::vector<TestCase>& tests,
                               bool has_tests) {
  if (!suite.found_in.empty()) place_has_tests_[{suite.found_in, configuration}] |= has_tests;
  std::erase_if(unmatched_, [&](const auto& required) {
    return std::ranges::any_of(tests, [&](const TestCase& test) { return required.second.matches(test, suite.name); });
  });
}

std::vector<Problem> Expectations::unmet() const {
  std::vector<Problem> problems;
  for (const auto& [place, has_tests] : place_has_tests_) {
    if (has_tests) continue;
    problems.push_back({Severity::no_tests, place.first, "it has no tests",
                        "hint: check that the framework finds its tests, or leave this target out"});
  }
  if (unmatched_.empty()) return problems;
  std::string output;
  for (const auto& [text, filter] : unmatched_) output += text + "\n";
  problems.push_back({Severity::no_tests, "",
                      fmt::format("no target has {} that the playlist names", counted(unmatched_.size(), "item")),
                      output + "hint: add the target that has them, or take them out of the playlist"});
  return problems;
}

}  // namespace muster
