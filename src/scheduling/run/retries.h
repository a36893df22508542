#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/plan/plan.h"
#include "model/run/events.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

/// Decides whether retries are still worth making, and finds agents whose failures are their own fault.
class Retries {
 public:
  explicit Retries(RetryPolicy policy) : policy_(policy) {}

  /// Takes note of an attempt. Returns an agent that has now proved to be sick.
  std::optional<AgentId> observe(TestId test, AgentId agent, Outcome outcome);

  /// Takes note of the subtests in an attempt at their parent.
  void observe_subtests(TestId test, const Attempt& attempt);

  /// Whether all that is failing in a test are subtests which passed at first, and so have retries of their own left.
  bool is_owed_to_subtests(TestId test) const;

  /// Counts retries as handed out, or with a negative number as handed back. Those from a sick agent are free.
  void spend(AgentId failed_on, std::ptrdiff_t tests) { records_[failed_on].retries += tests; }

  /// How many more retries of failures on `failed_on` a run of `tests` may make.
  std::size_t allowance(AgentId failed_on, std::size_t tests) const;

  /// Why the allowance is 0.
  std::string refusal(std::size_t tests) const;

 private:
  struct Record {
    std::ptrdiff_t retries = 0;
    std::uint32_t failures_in_a_row = 0;
    std::uint32_t cleared_elsewhere = 0;  ///< Since its last pass.
    bool sick = false;
  };

  struct Subtest {
    bool passed_at_first = false;
    bool is_failing = false;
    std::uint32_t failures = 0;
  };

  std::size_t budget(std::size_t tests) const;
  bool is_mass_failure(std::size_t tests) const;

  RetryPolicy policy_;
  std::map<AgentId, Record> records_;
  std::map<TestId, AgentId> failing_;
  std::set<TestId> failed_again_;
  std::map<TestId, std::map<std::string, Subtest>> subtests_;  ///< Of the parents that are failing.
  std::size_t cleared_ = 0;
};

}  // namespace muster
