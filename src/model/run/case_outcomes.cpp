#include "model/run/case_outcomes.h"

#include <algorithm>

namespace muster {

void Earned::add(Outcome attempt) {
  if (is_pass(attempt)) {
    outcome = has_failed ? Outcome::flaky : attempt;
  } else if (is_failure(attempt) || !is_failure(outcome)) {
    outcome = attempt;  // Nothing less than a pass clears a failure.
  }
  has_failed |= is_failure(attempt);
}

Outcome outcome_apart_from_cases(const Attempt& attempt) {
  if (attempt.cases.empty()) return attempt.outcome;
  return attempt.own_outcome == Outcome::not_run ? Outcome::passed : attempt.own_outcome;
}

void CaseOutcomes::add(const Attempt& attempt) {
  own_.add(outcome_apart_from_cases(attempt));
  counts_itself_ |= attempt.own_outcome != Outcome::not_run;
  for (const CaseAttempt& ended : attempt.cases) {
    Case& known = cases_.try_emplace(ended.suffix, Case{.position = cases_.size()}).first->second;
    known.earned.add(ended.outcome);
    known.quarantined = ended.quarantined;
    known.stands = true;
  }
}

void CaseOutcomes::reopen() {
  own_.outcome = Outcome::not_run;
  for (auto& [suffix, known] : cases_) {
    known.earned.outcome = Outcome::not_run;
    known.stands = false;
  }
}

Outcome CaseOutcomes::outcome() const {
  Outcome outcome = Outcome::not_run;
  bool has_cases = false;
  for (const auto& [suffix, known] : cases_) {
    if (!known.stands) continue;
    has_cases = true;
    outcome = weightier(outcome, known.earned.outcome);
  }
  return !has_cases || counts_itself_ || own_.has_failed ? weightier(outcome, own_.outcome) : outcome;
}

std::vector<CaseVerdict> CaseOutcomes::verdicts(Outcome verdict) const {
  const Outcome earned = outcome();
  if (outweighs(earned, verdict)) return {};  // The run has set its attempts aside.
  std::vector<const decltype(cases_)::value_type*> standing;
  for (const auto& known : cases_) {
    if (known.second.stands) standing.push_back(&known);
  }
  if (standing.empty()) return {};
  std::ranges::sort(standing, {}, [](const auto* known) { return known->second.position; });

  std::vector<CaseVerdict> verdicts;
  if (verdict != earned) {
    verdicts.push_back({"", verdict});
  } else if (counts_itself_ || own_.has_failed || own_.outcome == Outcome::not_run) {
    verdicts.push_back({"", own_.outcome});
  }
  for (const auto* known : standing)
    verdicts.push_back({known->first, known->second.earned.outcome, known->second.quarantined});
  return verdicts;
}

}  // namespace muster
