#include "scheduling/run/agent_wait.h"

#include <fmt/core.h>
#include <algorithm>

#include "model/plan/features.h"

namespace muster {

namespace {

// An agent that cannot run a suite leaves once it is idle, and would otherwise be replaced for ever.
constexpr int unable_agents_until_giving_up = 3;

// Nobody else is likely to put the user's own machine right.
constexpr Seconds wait_for_paused_machine_s = 10;

}  // namespace

void AgentWait::exclude(SourceId source, AgentId agent, Problem why) {
  inability_[source] = std::move(why);
  run_.backlog.exclude(source, agent);
}

void AgentWait::review(bool is_working, Seconds now) {
  if (is_working || run_.backlog.empty() || run_.backlog.has_any_candidate(true)) {
    stalled_since_.reset();
    all_paused_since_.reset();
  } else if (run_.backlog.has_any_candidate(false)) {
    stalled_since_.reset();
    give_up_on_paused_agents(now);
  } else {
    all_paused_since_.reset();
    give_up_on_missing_agents(now);
  }
  for (const LaneId lane : run_.backlog.starved_lanes()) {
    report_failing_pools(lane);
    if (announced_.insert(run_.backlog.terms(lane).requirement_class).second && pool_to_wait_for(lane, now) == nullptr)
      run_.ledger.report(no_agent_for(lane, Severity::note));
  }
}

void AgentWait::give_up_on_missing_agents(Seconds now) {
  const Seconds since = stalled_since_.value_or(now);
  stalled_since_ = since;
  const Seconds patience_s = expects_agents_ && !run_.lab.is_private ? run_.lab.times.wait_for_lost_agent_s() : 0;
  if (now < since + std::max(run_.plan.wait_s, patience_s)) return;
  // Giving tests up may free those that waited for them.
  while (!run_.backlog.empty() && !run_.backlog.has_any_candidate(false)) {
    const std::vector<LaneId> lanes = run_.backlog.waiting_lanes();
    if (std::ranges::any_of(lanes, [&](LaneId lane) { return pool_to_wait_for(lane, since) != nullptr; })) return;
    for (const LaneId lane : lanes) abandon(lane);
  }
  stalled_since_.reset();
}

void AgentWait::give_up_on_paused_agents(Seconds now) {
  const Seconds since = all_paused_since_.value_or(now);
  all_paused_since_ = since;
  if (now < since + std::max(run_.plan.wait_s, run_.lab.is_private ? wait_for_paused_machine_s
                                                                   : run_.lab.times.wait_for_paused_agents_s()))
    return;
  std::string reasons;
  for (AgentId agent = 0; agent < run_.lab.fleet.size(); ++agent) {
    if (!run_.lab.fleet[agent].paused_because.empty() && !run_.backlog.classes_of(agent).empty())
      reasons += fmt::format("{}: {}\n", run_.lab.fleet[agent].profile.name, run_.lab.fleet[agent].paused_because);
  }
  const std::string reason = "no agent that can run the rest takes work";
  run_.ledger.report(
      {Severity::incomplete, "", reason, reasons + "hint: put that right, or let the run wait longer with --wait"});
  run_.stop(reason);
}

void AgentWait::abandon(LaneId lane) {
  const LaneTerms& terms = run_.backlog.terms(lane);
  const auto unable = inability_.find(terms.source);
  const auto is_in_a_pool = [&](const std::string& name) {
    const std::optional<AgentId> agent = find_member(run_.lab.fleet, name);
    return agent && !run_.lab.fleet[*agent].profile.pool.empty();
  };
  Problem problem = no_agent_for(lane, Severity::incomplete);
  if (run_.backlog.is_broken(lane)) {
    problem.message = "the agent that had set up the fixture was lost";
    problem.output.clear();
  } else if (unable != inability_.end() &&
             (!run_.backlog.agents_of(terms.requirement_class).empty() || is_in_a_pool(unable->second.agent))) {
    problem = unable->second;
  }
  run_.ledger.report(problem);
  for (const WorkItem& item : run_.backlog.take_all(lane)) {
    if (terms.discovery) run_.discovery.unreachable(terms.source, problem.message);
    for (const TestId test : run_.units[item.unit].tests) run_.units.settle(test, problem.message);
  }
}

Problem AgentWait::no_agent_for(LaneId lane, Severity severity) const {
  const LaneTerms& terms = run_.backlog.terms(lane);
  const Strings& requirements = run_.backlog.requirements(terms.requirement_class);
  const Strings stated = without_features(requirements);
  const std::string message = stated.empty() ? "no agent is available" : "no available agent has " + join(stated, ", ");
  return {severity, run_.discovery.source(terms.source).title, message,
          explain_no_match(run_.lab.fleet, requirements, run_.lab.pools)};
}

bool AgentWait::could_supply(const AgentPool& pool, LaneId lane) const {
  if (run_.backlog.is_broken(lane) || run_.backlog.tied_to(lane)) return false;
  if (const SourceId source = run_.backlog.terms(lane).source; inability_.contains(source)) {
    int unable = 0;
    bool has_able = false;
    for (AgentId agent = 0; agent < run_.lab.fleet.size(); ++agent) {
      if (run_.lab.fleet[agent].profile.pool != pool.name) continue;
      unable += run_.backlog.is_excluded(source, agent) ? 1 : 0;
      has_able |= run_.backlog.is_able(lane, agent);
    }
    if (unable >= unable_agents_until_giving_up && !has_able) return false;
  }
  return muster::could_supply(pool, run_.lab.fleet,
                              run_.backlog.requirements(run_.backlog.terms(lane).requirement_class),
                              [&](AgentId agent) { return run_.backlog.is_able(lane, agent); });
}

const AgentPool* AgentWait::pool_to_wait_for(LaneId lane, Seconds since) const {
  const auto found = std::ranges::find_if(run_.lab.pools, [&](const AgentPool& pool) {
    return pool.is_worth_waiting_for(since) && could_supply(pool, lane);
  });
  return found == run_.lab.pools.end() ? nullptr : &*found;
}

void AgentWait::report_failing_pools(LaneId starved) {
  for (const AgentPool& pool : run_.lab.pools) {
    if (pool.failed_at <= run_.started_at || failing_pools_.contains(pool.name) || !could_supply(pool, starved))
      continue;
    failing_pools_.insert(pool.name);
    run_.ledger.report(
        {Severity::note, "", fmt::format("the pool {} could not start an agent: {}", pool.name, pool.reason)});
  }
}

Demand AgentWait::takers_of(LaneId lane) const {
  if (const std::optional<AgentId> agent = run_.backlog.tied_to(lane))
    return demand_on(*agent, run_.lab.fleet, run_.lab.pools);
  Demand demand;
  for (const AgentId agent : run_.backlog.agents_of(run_.backlog.terms(lane).requirement_class)) {
    const AgentState& member = run_.lab.fleet[agent];
    if (member.profile.pool.empty() && member.paused_because.empty() && run_.backlog.is_able(lane, agent))
      demand.fixed_agents.push_back(agent);
  }
  for (std::size_t pool = 0; pool < run_.lab.pools.size(); ++pool) {
    if (could_supply(run_.lab.pools[pool], lane)) demand.pools.push_back(pool);
  }
  return demand;
}

std::string AgentWait::reason(const LockTable& locks, bool is_set_up) const {
  if (run_.units.is_paused()) return "agents to reconnect";
  const std::vector<LaneId> lanes = run_.backlog.waiting_lanes();
  for (const LaneId lane : lanes) {
    const AgentPool* pool = stalled_since_ ? pool_to_wait_for(lane, *stalled_since_) : nullptr;
    if (pool != nullptr) return describe_wait(*pool);
  }
  const LaneTerms& terms = run_.backlog.terms(lanes.front());
  const Strings requirements = without_features(run_.backlog.requirements(terms.requirement_class));
  const std::set<AgentId>& agents = run_.backlog.agents_of(terms.requirement_class);
  if (stalled_since_ || agents.empty())
    return requirements.empty() ? "an agent" : "an agent with " + join(requirements, ", ");
  if (!is_set_up) return "the run's set-up";
  for (const Lock& lock : terms.locks) {
    if (!locks.are_free({lock}, {run_.id, *agents.begin()})) return "the lock " + lock.name;
  }
  const bool all_paused =
      std::ranges::none_of(agents, [&](AgentId agent) { return run_.lab.fleet[agent].paused_because.empty(); });
  return all_paused ? "an agent: " + run_.lab.fleet[*agents.begin()].paused_because : "a free slot";
}

}  // namespace muster
