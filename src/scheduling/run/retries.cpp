#include "scheduling/run/retries.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace muster {
namespace {

constexpr std::uint32_t failures_that_prove_sickness = 3;
constexpr std::size_t smallest_default_budget = 20;

// Mass failure: over 30% of the tests are failing, and retrying has mostly not helped.
constexpr std::size_t mass_failure_percent = 30;
constexpr std::size_t fewest_confirmed_failures = 6;

}  // namespace

std::optional<AgentId> Retries::observe(TestId test, AgentId agent, Outcome outcome) {
  if (policy_.retries == 0 || outcome == Outcome::skipped) return std::nullopt;
  Record& record = records_[agent];
  if (is_failure(outcome)) {
    ++record.failures_in_a_row;
    if (!failing_.insert_or_assign(test, agent).second) failed_again_.insert(test);
    return std::nullopt;
  }
  record.failures_in_a_row = 0;
  record.cleared_elsewhere = 0;
  const auto failure = failing_.extract(test);
  if (!failure) return std::nullopt;
  ++cleared_;
  failed_again_.erase(test);
  Record& suspect = records_[failure.mapped()];
  if (failure.mapped() == agent || suspect.sick || suspect.failures_in_a_row == 0) return std::nullopt;
  suspect.sick = std::min(++suspect.cleared_elsewhere, suspect.failures_in_a_row) >= failures_that_prove_sickness;
  return suspect.sick ? std::optional(failure.mapped()) : std::nullopt;
}

void Retries::observe_subtests(TestId test, const Attempt& attempt) {
  if (policy_.retries == 0) return;
  if (attempt.outcome != Outcome::failed || attempt.own_outcome == Outcome::not_run) {
    subtests_.erase(test);
    return;
  }
  for (const CaseAttempt& one : attempt.cases) {
    Subtest& subtest = subtests_[test].try_emplace(one.suffix, Subtest{is_pass(one.outcome)}).first->second;
    if (is_failure(one.outcome)) ++subtest.failures;
    subtest.is_failing = is_failure(one.outcome) || (subtest.is_failing && !is_pass(one.outcome));
  }
}

bool Retries::is_owed_to_subtests(TestId test) const {
  const auto found = subtests_.find(test);
  if (found == subtests_.end()) return false;
  bool is_owed = false;
  for (const auto& [suffix, subtest] : found->second) {
    if (!subtest.is_failing) continue;
    if (!subtest.passed_at_first || subtest.failures > policy_.retries) return false;
    is_owed = true;
  }
  return is_owed;
}

std::size_t Retries::budget(std::size_t tests) const {
  if (policy_.budget > 0) return policy_.budget;
  return std::max(smallest_default_budget, tests * mass_failure_percent / 100) * policy_.retries;
}

bool Retries::is_mass_failure(std::size_t tests) const {
  return failing_.size() * 100 > tests * mass_failure_percent &&
         failed_again_.size() >= std::max(fewest_confirmed_failures, cleared_ + 1);
}

std::size_t Retries::allowance(AgentId failed_on, std::size_t tests) const {
  if (is_mass_failure(tests)) return 0;
  auto left = static_cast<std::ptrdiff_t>(budget(tests));
  for (const auto& [agent, record] : records_) {
    if (record.sick && agent == failed_on) return std::numeric_limits<std::size_t>::max();
    if (!record.sick) left -= record.retries;
  }
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(left, 0));
}

std::string Retries::refusal(std::size_t tests) const {
  if (is_mass_failure(tests)) {
    return fmt::format("stopped retrying: over {}% of the tests failed, and retries do not help", mass_failure_percent);
  }
  return fmt::format("stopped retrying: the run's budget of {} is spent (see --retry-budget)", budget(tests));
}

}  // namespace muster
