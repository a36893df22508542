// What a Run needs of the lab's pools of agents.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scheduling/run/run.h"

namespace muster {
namespace {

// An agent that cannot run a suite leaves once it is idle, and would otherwise be replaced for ever.
constexpr int unable_agents_until_giving_up = 3;

}  // namespace

bool Run::could_supply(const AgentPool& pool, LaneId lane) const {
  if (backlog_.is_broken(lane) || backlog_.tied_to(lane)) return false;
  if (const SourceId source = backlog_.terms(lane).source; inability_.contains(source)) {
    int unable = 0;
    bool has_able = false;
    for (AgentId agent = 0; agent < fleet_.size(); ++agent) {
      if (fleet_[agent].profile.pool != pool.name) continue;
      unable += backlog_.is_excluded(source, agent) ? 1 : 0;
      has_able |= backlog_.is_able(lane, agent);
    }
    if (unable >= unable_agents_until_giving_up && !has_able) return false;
  }
  return muster::could_supply(pool, fleet_, backlog_.requirements(backlog_.terms(lane).pool),
                              [&](AgentId agent) { return backlog_.is_able(lane, agent); });
}

const AgentPool* Run::pool_to_wait_for(LaneId lane, Seconds since) const {
  const auto found = std::ranges::find_if(agent_pools_, [&](const AgentPool& pool) {
    return pool.is_worth_waiting_for(since) && could_supply(pool, lane);
  });
  return found == agent_pools_.end() ? nullptr : &*found;
}

void Run::report_failing_pools(LaneId starved) {
  for (const AgentPool& pool : agent_pools_) {
    if (pool.failed_at <= started_at_ || failing_pools_.contains(pool.name) || !could_supply(pool, starved)) continue;
    failing_pools_.insert(pool.name);
    ledger_.report(
        {Severity::note, "", fmt::format("the pool {} could not start an agent: {}", pool.name, pool.reason)});
  }
}

Demand Run::takers_of(LaneId lane) const {
  if (const std::optional<AgentId> agent = backlog_.tied_to(lane)) return demand_on(*agent, fleet_, agent_pools_);
  Demand demand;
  for (const AgentId agent : backlog_.agents_of(backlog_.terms(lane).pool)) {
    const AgentState& member = fleet_[agent];
    if (member.profile.pool.empty() && member.paused_because.empty() && backlog_.is_able(lane, agent))
      demand.fixed_agents.push_back(agent);
  }
  for (std::size_t pool = 0; pool < agent_pools_.size(); ++pool) {
    if (could_supply(agent_pools_[pool], lane)) demand.pools.push_back(pool);
  }
  return demand;
}

void Run::add_demand(std::vector<Demand>& demands, Seconds now) const {
  if (is_stopped()) return;
  const auto width_of = [](const LaneTerms& terms) {
    const auto fills_agent = [](const Lock& lock) {
      return lock.scope == LockScope::agent && 2 * lock.amount > lock.capacity;
    };
    return terms.alone || std::ranges::any_of(terms.locks, fills_agent) ? whole_agent : terms.slots;
  };
  Seconds least_s = 0;
  std::map<SourceId, Seconds> oldest_unknown_s;
  for (const auto& [id, held] : leases_) {
    const LaneTerms& terms = backlog_.terms(held.lane);
    Demand& demand = demands.emplace_back(demand_on(held.agent, fleet_, agent_pools_));
    demand.work_s = std::abs(held.due_at - now);  // What is late is likely to take as long again.
    demand.width = width_of(terms);
    demand.under_way = true;
    least_s = std::max(least_s, held.due_at - now);
    if (held.running && !ledger_[*held.running].expected_s)
      oldest_unknown_s[terms.source] = std::max(oldest_unknown_s[terms.source], now - held.running_since);
  }

  std::map<std::tuple<SourceId, PoolId, std::uint32_t, std::optional<AgentId>>, Demand> queued;
  for (const LaneId lane : backlog_.waiting_lanes()) {
    if (backlog_.is_broken(lane)) continue;
    const LaneTerms& terms = backlog_.terms(lane);
    const auto [entry, is_new] =
        queued.try_emplace({terms.source, terms.pool, width_of(terms), backlog_.tied_to(lane)});
    Demand& demand = entry->second;
    if (is_new) {
      demand = takers_of(lane);
      demand.width = width_of(terms);
      demand.at_once = 0;
    }
    const WorkQueue::Forecast forecast = backlog_.queue(lane).forecast(oldest_unknown_s[terms.source]);
    std::size_t at_once = forecast.units;
    for (const Lock& lock : terms.locks) {
      if (lock.scope != LockScope::agent)
        at_once = std::clamp<std::size_t>(lock.capacity / std::max(lock.amount, 1U), 1, at_once);
    }
    demand.work_s += forecast.total_s;
    demand.at_once += at_once;
    least_s = std::max({least_s, forecast.next_s, forecast.total_s / static_cast<double>(at_once)});
  }
  for (auto& [key, demand] : queued) {
    demand.least_s = least_s;
    if (const std::optional<AgentId>& agent = std::get<3>(key))
      demand.at_once = std::min<std::size_t>(demand.at_once, fleet_[*agent].profile.slots);
    demands.push_back(std::move(demand));
  }
}

}  // namespace muster
