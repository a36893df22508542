#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>
#include "scheduling/run/agent_wait.h"
#include "scheduling/run/verdicts.h"

namespace muster {

/// The work that agents hold of one run: hands it out, hears of it, and takes it back.
class Leases {
 public:
  struct Granted {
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
    Seconds known_s = 0;  ///< What history expects of its tests.
    bool has_unknown = false;
    std::size_t finished = 0;
    std::string running_unlisted;
    std::size_t listing_ahead = 0;  ///< For discovery: how many other agents list the same tests.
  };

  Leases(RunState& run, Verdicts& verdicts, AgentWait& agent_wait)
      : run_(run), verdicts_(verdicts), agent_wait_(agent_wait) {}

  bool empty() const { return leases_.empty(); }
  const std::unordered_map<LeaseId, Granted>& all() const { return leases_; }

  /// Hands out a batch from `lane`. Nothing if the lane turns out to have none to give.
  std::optional<Lease> grant(LeaseId id, LaneId lane, AgentId agent, Seconds now);

  /// Whether a batch from `lane` may be granted ahead, to wait on the agent for a slot.
  bool may_wait_on(LaneId lane, AgentId agent) const;
  bool could_go_to(LeaseId id, AgentId agent) const { return run_.backlog.can_serve(leases_.at(id).lane, agent); }

  /// Takes over a lease that an earlier controller granted, while the resumed run is still paused.
  bool adopt(const HeldLease& lease, AgentId agent, Seconds now);

  /// A lease with unstarted work that the idle `agent` could do.
  std::optional<LeaseId> to_recall_for(AgentId agent, Seconds now);

  /// A source that another agent is listing, and whose tests the idle `agent` is likely to get.
  std::optional<SourceId> to_list_ahead_on(AgentId agent);

  /// A Recall may have been lost with a connection.
  void forget_recall(LeaseId id);

  /// The Scheduler has checked that the sender holds the lease.
  void receive(TestsFound found, Seconds now);
  void receive(const TestStarted& started, Seconds now);
  void receive(TestEnded ended, Seconds now);
  void receive(const TestsReturned& returned, Seconds now);
  void receive(const LeaseEnded& ended, Seconds now);

  /// The run's id for a test that an agent has numbered. Nothing for an unlisted one that got no result.
  std::optional<TestId> id_in_run(TestId test) const;

  /// Its tests return to the queue. That uses up no retry, but a test under which two agents die has crashed.
  void lose(LeaseId id, Loss loss);

 private:
  struct Recalls {
    std::set<LeaseId> candidates;
    std::optional<LeaseId> asked;
  };

  bool holds(LeaseId lease, TestId test) const { return test < run_.ledger.size() && run_.ledger[test].lease == lease; }
  bool has_suspect_on(AgentId agent) const;
  Seconds in_flight_s(Seconds now) const;
  bool is_worth_dividing(const Granted& held, AgentId idle, Seconds now) const;
  void enter_unlisted(TestEnded& ended);
  void learn(const Granted& held, const Ledger::Entry& entry, const Attempt& attempt);
  void weigh_loss(LeaseId id, const Granted& held, Loss loss);
  Granted release(LeaseId id);
  void requeue(LeaseId id, const Granted& held);

  RunState& run_;
  Verdicts& verdicts_;
  AgentWait& agent_wait_;
  std::unordered_map<LeaseId, Granted> leases_;
  std::unordered_map<TestId, TestId> unlisted_;  ///< From the agent's numbers to the run's.
  std::map<RequirementClassId, Recalls> recalls_;
  std::map<std::pair<SourceId, AgentId>, UnitId> furthest_;  ///< The last unit that an agent's hosts have run.
  Seconds due_sum_ = 0;                                      ///< Over `leases_`.
};

}  // namespace muster
