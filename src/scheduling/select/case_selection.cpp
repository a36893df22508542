#include "scheduling/select/case_selection.h"

#include <algorithm>
#include <set>
#include <utility>

#include "model/run/case_outcomes.h"

namespace muster {
namespace {

bool has_failed(const CaseAttempt& ended) { return is_failure(ended.outcome); }

/// A test that is not itself counted is shown nowhere, so what it printed goes with its most telling case.
void hand_output_to_a_case(Attempt& attempt) {
  if (attempt.own_outcome != Outcome::not_run || attempt.cases.empty()) return;
  const auto failed = std::ranges::find_if(attempt.cases, has_failed);
  (failed != attempt.cases.end() ? *failed : attempt.cases.front()).output += std::exchange(attempt.output, {});
}

}  // namespace

CaseSelector::CaseSelector(const Plan& plan) : has_filter_(!trim(plan.filter).empty()), filter_(plan.filter) {
  for (const Rule& rule : plan.rules) {
    if (rule.quarantine) quarantines_.emplace_back(rule.filter);
  }
  for (const NamedTest& test : plan.only) {
    if (!test.cases.empty()) naming_cases_.emplace(test.name, &test);
  }
}

bool CaseSelector::is_quarantined(const TestCase& test, std::string_view source, const CaseAttempt& ended) const {
  return std::ranges::any_of(
      quarantines_, [&](const Filter& quarantine) { return quarantine.matches_case(test, source, ended.suffix); });
}

Strings CaseSelector::missing(const TestCase& test, const std::string& source, const StringMap& configuration,
                              const Attempt& attempt) const {
  const auto [first, last] = naming_cases_.equal_range(test.name);
  if (first == last || (attempt.cases.empty() && attempt.outcome != Outcome::passed)) return {};
  // A failure may have kept later cases from running.
  if (is_failure(outcome_apart_from_cases(attempt)) && !attempt.failed_for_cases) return {};
  std::set<std::string> absent;
  for (auto named = first; named != last; ++named) {
    const NamedTest& owed = *named->second;
    if (owed.is_in(source, configuration)) absent.insert(owed.cases.begin(), owed.cases.end());
  }
  for (const CaseAttempt& ended : attempt.cases) {
    const bool is_selected = !has_filter_ || filter_.matches_case(test, source, ended.suffix);
    if (has_failed(ended) && is_selected && !is_quarantined(test, source, ended)) return {};
    absent.erase(ended.suffix);
  }
  Strings names;
  for (const std::string& suffix : absent) names.push_back(test.name + suffix);
  return names;
}

void CaseSelector::apply(const TestCase& test, std::string_view source, Attempt& attempt) const {
  if (test.case_separator.empty() && attempt.cases.empty()) return;
  // A test that was asked for by name, or as another's fixture, is not the filter's to narrow.
  const bool is_filtered = has_filter_ && filter_.may_match_cases(test, source);
  const bool had_cases = !attempt.cases.empty();
  if (is_filtered) {
    std::erase_if(attempt.cases, [&](const CaseAttempt& ended) {
      const bool is_selected = filter_.matches_case(test, source, ended.suffix);
      attempt.had_unselected_failure |= !is_selected && has_failed(ended);
      return !is_selected;
    });
  }
  for (CaseAttempt& ended : attempt.cases) ended.quarantined = is_quarantined(test, source, ended);
  const auto fails_run = [](const CaseAttempt& ended) { return has_failed(ended) && !ended.quarantined; };
  if (attempt.failed_for_cases && std::ranges::none_of(attempt.cases, fails_run)) {
    attempt.own_outcome = Outcome::passed;
    attempt.message.clear();
  }
  if (had_cases) attempt.outcome = attempt.own_outcome;
  for (const CaseAttempt& ended : attempt.cases) attempt.outcome = weightier(attempt.outcome, ended.outcome);

  if (is_filtered && attempt.cases.empty() && !is_failure(attempt.outcome)) {
    if (!filter_.matches(test, source)) {
      attempt.outcome = Outcome::not_run;
      attempt.message = "it has no case that the filter names";
    } else if (had_cases && attempt.outcome == Outcome::not_run) {
      attempt.outcome = Outcome::skipped;
      attempt.message = "the filter selects none of its cases";
    }
  }
  hand_output_to_a_case(attempt);
}

}  // namespace muster
