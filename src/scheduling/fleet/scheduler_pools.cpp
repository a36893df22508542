// The Scheduler's part in pools: how many agents they should have, and letting those go.

#include <algorithm>

#include "scheduling/fleet/live_run.h"

namespace muster {

void Scheduler::set_pool(AgentPool pool) {
  const auto known = std::ranges::find(pools_, pool.name, &AgentPool::name);
  (known == pools_.end() ? pools_.emplace_back() : *known) = std::move(pool);
}

std::uint32_t Scheduler::desired_in(const std::string& pool, Seconds now) const {
  std::vector<Demand> demands;
  for (const auto& [id, live] : runs_) live->run.add_demand(demands, now);
  for (const auto& [id, load] : loads_) load->add_demand(demands);
  const auto position = std::ranges::find(pools_, pool, &AgentPool::name) - pools_.begin();
  return desired_agents(std::move(demands), fleet_, pools_).at(static_cast<std::size_t>(position));
}

bool Scheduler::is_needed(AgentId agent) const {
  return !contacts_[agent].leases.empty() || fleet_[agent].reserved ||
         std::ranges::any_of(runs_, [&](const auto& live) { return live.second->lifecycle.needs(agent); }) ||
         std::ranges::any_of(loads_, [&](const auto& load) { return load.second->has_part_on(agent); });
}

void Scheduler::close_runs_on(AgentId agent) {
  for (auto& [id, live] : runs_) {
    if (live->lifecycle.is_open_on(agent)) live->lifecycle.close_on(agent);
  }
}

}  // namespace muster
