#include "scheduling/select/case_selection.h"

#include <algorithm>
#include <utility>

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
  for (CaseAttempt& ended : attempt.cases) {
    ended.quarantined = std::ranges::any_of(
        quarantines_, [&](const Filter& quarantine) { return quarantine.matches_case(test, source, ended.suffix); });
  }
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
