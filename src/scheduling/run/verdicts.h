#pragma once

#include <deque>
#include <set>
#include <string>
#include <utility>
#include "scheduling/run/retries.h"
#include "scheduling/run/run_state.h"

namespace muster {

/// A test, or a whole run's reruns, may be interrupted this often by trouble with agents.
inline constexpr int most_interruptions = 10;

/// Decides what a result leads to: a verdict, a retry, or a rerun because it was not proven.
class Verdicts {
 public:
  explicit Verdicts(RunState& run) : run_(run), retries_(run.plan.retry) {}

  void receive(TestId test, AgentId agent, Attempt attempt, Seconds now);

  /// Takes in the events that an earlier controller stored.
  void replay(std::vector<RunEvent> events);

  /// How many tests of `lane` may be handed out. Retries that may never be keep their failures.
  std::size_t allowance(LaneId lane, bool retries_are_running);

  /// Counts tests of `lane` as handed out, or with a negative number as handed back.
  void count_handed_out(LaneId lane, std::ptrdiff_t tests);

  /// Call once no host is left that could still close. Queues the tests whose hosts never did, or else those that were
  /// skipped for a failure which a retry has cleared. Says whether it has.
  bool rerun_unproven();

  /// Tests may rely on what the run's set-up started, so a failure stands only while that agent is known to be there.
  void set_up_agent_heard(Seconds now);
  void set_up_agent_lost();

 private:
  void record(TestId test, AgentId agent, Attempt attempt);
  bool may_be_skipped_for_failure(TestId test, const Attempt& attempt) const;
  bool rerun_skipped_for_flakes();
  void judge(TestId test, AgentId agent, const std::string& why_not_run, Seconds now);

  RunState& run_;
  Retries retries_;
  std::deque<std::pair<Seconds, TestId>> unconfirmed_failures_;
  std::set<TestId> skipped_after_failure_;
  int reruns_ = 0;
  bool set_up_is_lost_ = false;
};

}  // namespace muster
