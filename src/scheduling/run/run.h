#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <deque>
#include "scheduling/fleet/demand.h"
#include "scheduling/run/retries.h"
#include "scheduling/run/submission.h"
#include "scheduling/select/discovery.h"

namespace muster {

/// How long work waits for a matching agent, when one has just been lost.
inline constexpr Seconds wait_for_lost_agent_s = 20;

/// One run's work, from queued to settled. The Scheduler owns agents, slots and locks, and says when to hand work out.
class Run {
 public:
  /// Takes the submission's plan and history.
  Run(Submission& submission, Fleet& fleet, const AgentPools& agent_pools, bool private_lab, Seconds now);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  const Plan& plan() const { return plan_; }
  Backlog& backlog() { return backlog_; }
  Ledger& ledger() { return ledger_; }

  /// Hands out a batch from `lane`. Nothing if the lane turns out to have none to give.
  std::optional<Lease> grant(LeaseId id, LaneId lane, AgentId agent, Seconds now);

  /// A lease with unstarted work that the idle `agent` could do.
  std::optional<LeaseId> lease_to_recall(AgentId agent);

  /// The Scheduler has checked that the sender holds the lease.
  void receive(TestsFound found);
  void receive(const TestStarted& started, Seconds now);
  void receive(TestEnded ended, Seconds now);
  void receive(const TestsReturned& returned);
  void receive(const LeaseEnded& ended, Seconds now);

  /// Its tests return to the queue. That uses up no retry, but a test under which two agents die has crashed.
  void lease_lost(LeaseId id, Loss loss);

  /// A Recall may have been lost with a connection.
  void forget_recall(LeaseId id);

  /// Some agent is away and may come back, so work that only it can do is worth a wait.
  void expect_agents() { expects_agents_ = true; }

  /// A resumed run hands out nothing until `unpause`, and meanwhile adopts the leases that agents still hold.
  bool is_paused() const { return units_.is_paused(); }
  bool adopt(const HeldLease& lease, AgentId agent, Seconds now);
  void unpause();

  /// Call once no host is left that could still close. Queues the tests whose hosts never did, and says whether it has.
  bool rerun_unproven();

  /// Tests may rely on what the run's set-up started, so a failure stands only while that agent is known to be there.
  void set_up_agent_heard(Seconds now);
  void set_up_agent_lost();

  /// Hands out no more work. The tests without a verdict get `reason`.
  void stop(std::string reason, bool cancelled);
  bool is_stopped() const { return stop_reason_.has_value(); }

  /// Reports work that no agent can take, and gives it up once waiting is over.
  void review(Seconds now);

  /// Whether no more work will be handed out.
  bool is_done() const { return is_stopped() || (leases_.empty() && backlog_.empty() && !is_paused()); }

  /// Settles what is left and publishes the end. Returns the additions to history.
  std::vector<History> finish(Seconds now);

  /// The longest running first.
  std::vector<RunningTest> running_tests(Seconds now) const;
  Progress progress(Seconds now, const LockTable& locks, bool is_set_up) const;
  void add_demand(std::vector<Demand>& demands, Seconds now) const;

 private:
  struct Held {
    LaneId lane = 0;
    AgentId agent = 0;
    std::vector<UnitId> units;
    std::size_t unfinished = 0;  ///< Tests.
    Seconds granted_at = 0;
    Seconds due_at = 0;
    Seconds accounted_s = 0;  ///< By its tests and their set-up.
    std::optional<TestId> running;
    Seconds running_since = 0;
    TestsFound found;
    bool adopted = false;
  };

  struct Recalls {
    std::set<LeaseId> candidates;
    std::optional<LeaseId> asked;
  };

  bool holds(LeaseId lease, TestId test) const { return test < ledger_.size() && ledger_[test].lease == lease; }
  Seconds in_flight_s(Seconds now) const;
  std::size_t retry_allowance(LaneId lane);
  void learn(const Held& held, const Ledger::Entry& entry, const Attempt& attempt);
  void replay(Submission& submission);
  void record(TestId test, AgentId agent, Attempt attempt);
  void weigh_loss(LeaseId id, const Held& held, Loss loss);
  void judge(TestId test, AgentId agent, const std::string& why_not_run, Seconds now);
  Held release(LeaseId id);
  void requeue(LeaseId id, const Held& held);
  void abandon(LaneId lane);
  Problem no_agent_for(LaneId lane, Severity severity) const;
  void give_up_on_paused_agents(Seconds now);
  std::string reason_to_wait(const LockTable& locks, bool is_set_up) const;
  bool could_supply(const AgentPool& pool, LaneId lane) const;
  const AgentPool* pool_to_wait_for(LaneId lane, Seconds since) const;
  void report_failing_pools(LaneId starved);
  Demand takers_of(LaneId lane) const;

  RunId id_;
  Plan plan_;
  Fleet& fleet_;
  const AgentPools& agent_pools_;
  bool private_lab_;
  Seconds started_at_;
  Ledger ledger_;
  Backlog backlog_;
  Units units_;
  TestDiscovery discovery_;
  Retries retries_{plan_.retry};
  std::unordered_map<LeaseId, Held> leases_;
  std::map<PoolId, Recalls> recalls_;
  std::map<SourceId, Problem> inability_;
  std::set<PoolId> announced_;
  std::set<std::string> failing_pools_;
  Seconds due_sum_ = 0;  ///< Over `leases_`.
  std::optional<Seconds> stalled_since_;
  std::optional<Seconds> all_paused_since_;
  std::deque<std::pair<Seconds, TestId>> unconfirmed_failures_;
  bool set_up_is_lost_ = false;
  std::optional<std::string> stop_reason_;
  bool cancelled_ = false;
  bool expects_agents_ = false;
};

}  // namespace muster
