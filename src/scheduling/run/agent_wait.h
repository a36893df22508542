#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include "scheduling/fleet/demand.h"
#include "scheduling/run/run_state.h"

namespace muster {

/// Looks after work that no agent takes: says why, waits while one may come, and then gives the work up.
class AgentWait {
 public:
  explicit AgentWait(RunState& run) : run_(run) {}

  /// Some agent is away and may come back, so work that only it can do is worth a wait.
  void expect_agents() { expects_agents_ = true; }

  /// The agent gets no more of the source. `why` becomes the run's error if no other agent can take that.
  void exclude(SourceId source, AgentId agent, Problem why);

  /// `is_working` says that agents hold some of the run's work.
  void review(bool is_working, Seconds now);

  /// What the queued work waits for, while none is being worked on.
  std::string reason(const LockTable& locks, bool is_set_up) const;

  /// The fixed agents and the pools that could do the lane's work.
  Demand takers_of(LaneId lane) const;

 private:
  void give_up_on_paused_agents(Seconds now);
  void give_up_on_missing_agents(Seconds now);
  void abandon(LaneId lane);
  Problem no_agent_for(LaneId lane, Severity severity) const;
  bool could_supply(const AgentPool& pool, LaneId lane) const;
  const AgentPool* pool_to_wait_for(LaneId lane, Seconds since) const;
  void report_failing_pools(LaneId starved);

  RunState& run_;
  std::map<SourceId, Problem> inability_;
  std::set<RequirementClassId> announced_;
  std::set<std::string> failing_pools_;
  std::optional<Seconds> stalled_since_;
  std::optional<Seconds> all_paused_since_;
  bool expects_agents_ = false;
};

}  // namespace muster
