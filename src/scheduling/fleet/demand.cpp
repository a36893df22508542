#include "scheduling/fleet/demand.h"

#include <algorithm>
#include <cmath>

namespace muster {
namespace {

// Work that is predicted to take no time still needs an agent.
constexpr double least_share_of_a_slot = 1e-3;
constexpr double rounding_error = 1e-9;

/// Puts up to `tests` on what is `free` of some agents with `slots` each, and returns how many are left over.
double place(double tests, std::uint32_t width, std::uint32_t slots, double& free) {
  const std::uint32_t on_each = slots / std::clamp(width, 1U, slots);
  const double placed = std::min(tests, free * on_each);
  free -= placed / on_each;
  return tests - placed;
}

}  // namespace

Demand demand_on(AgentId agent, const Fleet& fleet, const AgentPools& pools) {
  const auto pool = std::ranges::find(pools, fleet[agent].profile.pool, &AgentPool::name);
  if (pool == pools.end()) return {.fixed_agents = {agent}};
  // One that is on its way out is no longer among those that its pool counts.
  return fleet[agent].profile.offline ? Demand() : Demand{.pools = {static_cast<std::size_t>(pool - pools.begin())}};
}

bool could_supply(const AgentPool& pool, const Fleet& fleet, const Strings& requirements,
                  const std::function<bool(AgentId)>& suits) {
  if (!meets_all(pool.attributes, requirements) || !pool.is_meant_for(requirements)) return false;
  bool has_agents = false;
  for (AgentId agent = 0; agent < fleet.size(); ++agent) {
    if (fleet[agent].profile.pool != pool.name || !fleet[agent].takes_work()) continue;
    if (suits(agent)) return true;
    has_agents = true;
  }
  return !has_agents;
}

std::string describe_wait(const AgentPool& pool) {
  return "an agent from the pool " + pool.name + (pool.reason.empty() ? "" : " (" + pool.reason + ")");
}

std::vector<std::uint32_t> desired_agents(std::vector<Demand> demands, const Fleet& fleet, const AgentPools& pools) {
  if (pools.empty()) return {};
  // What the fewest fixed agents can do has the first claim on them.
  std::ranges::stable_sort(
      demands, {}, [](const Demand& demand) { return std::pair(!demand.under_way, demand.fixed_agents.size()); });
  std::vector<double> free_of_agent(fleet.size(), 1);
  std::vector<double> free_of_pool(pools.size());
  std::ranges::transform(pools, free_of_pool.begin(), &AgentPool::maximum);

  for (const Demand& demand : demands) {
    const Seconds finish_within_s = pools[demand.pools.empty() ? 0 : demand.pools.front()].finish_within_s;
    double tests = std::clamp(demand.work_s / std::max(finish_within_s, demand.least_s), least_share_of_a_slot,
                              static_cast<double>(demand.at_once));
    for (const AgentId agent : demand.fixed_agents)
      tests = place(tests, demand.width, fleet[agent].profile.slots, free_of_agent[agent]);
    for (const std::size_t pool : demand.pools) {
      if (tests < rounding_error) break;
      const double left = place(tests, demand.width, pools[pool].slots, free_of_pool[pool]);
      // A pool that fails is still asked, so that it can recover, but nothing is built on that.
      if (!pools[pool].keeps_failing) tests = left;
    }
  }

  std::vector<std::uint32_t> desired(pools.size());
  std::ranges::transform(pools, free_of_pool, desired.begin(), [](const AgentPool& pool, double free) {
    const double used = std::max(pool.maximum - free - rounding_error, 0.0);
    return std::max(pool.minimum, static_cast<std::uint32_t>(std::ceil(used)));
  });
  return desired;
}

}  // namespace muster
