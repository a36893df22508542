#include "scheduling/select/expectations.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {

Expectations::Expectations(const Plan& plan) : plan_(plan) {
  for (const std::string& filter : plan.required_tests) unmatched_.emplace(filter, Filter(filter));
}

void Expectations::add_listing(const Suite& suite, const StringMap& configuration, const std::vector<TestCase>& tests,
                               bool has_tests) {
  if (!suite.found_in.empty()) place_has_tests_[{suite.found_in, configuration}] |= has_tests;
  for (const TestCase& test : tests) {
    for (const Property& property : test.properties) properties_.insert(property.name);
  }
  std::erase_if(unmatched_, [&](const auto& required) {
    return std::ranges::any_of(tests, [&](const TestCase& test) { return required.second.matches(test, suite.name); });
  });
}

/// A filter may rightly leave out a trait that no test has yet. It may not misspell one, or forgive tests for lacking
/// it.
void Expectations::add_unknown_properties(const std::string& filter, bool quarantines,
                                          std::vector<Problem>& problems) const {
  const Filter parsed(filter);
  Strings known = Filter::standard_properties();
  known.insert(known.end(), properties_.begin(), properties_.end());
  for (const std::string& property : parsed.custom_properties()) {
    if (std::ranges::any_of(known, [&](const auto& name) { return equal_ignoring_case(name, property); })) continue;
    Strings alike = known;
    std::erase_if(alike, [&](const std::string& name) { return !lower(name).starts_with(property.front()); });
    const std::string guess = suggestion(property, alike);
    const bool is_misspelt = guess.ends_with('?');
    const bool is_error = is_misspelt || (quarantines && parsed.matches({}, {}));
    problems.push_back({is_error ? Severity::no_tests : Severity::note, "",
                        fmt::format("the filter \"{}\" names \"{}\", a property that no test has", filter, property),
                        is_misspelt ? "hint: " + guess : ""});
  }
}

std::vector<Problem> Expectations::unmet() const {
  std::vector<Problem> problems;
  add_unknown_properties(plan_.filter, false, problems);
  for (const Rule& rule : plan_.rules) add_unknown_properties(rule.filter, rule.quarantine, problems);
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
