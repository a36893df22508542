#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "scheduling/fleet/fleet.h"

namespace muster {

inline constexpr std::uint32_t whole_agent = std::numeric_limits<std::uint32_t>::max();

/// Some of a run's unfinished work, and who could do it.
struct Demand {
  Seconds work_s = 0;
  Seconds least_s = 0;      ///< Its run takes this long however many agents there are.
  std::size_t at_once = 1;  ///< The most tests that can run together.
  std::uint32_t width = 1;  ///< The slots that each takes.
  bool under_way = false;
  std::vector<AgentId> fixed_agents;
  std::vector<std::size_t> pools;  ///< Positions among the lab's.
};

/// Work that no agent but this one can do.
Demand demand_on(AgentId agent, const Fleet& fleet, const AgentPools& pools);

/// Whether one more agent of `pool` is likely to suit. It is not if the pool has agents and none of them does.
bool could_supply(const AgentPool& pool, const Fleet& fleet, const Strings& requirements,
                  const std::function<bool(AgentId)>& suits);

/// "an agent from the pool X", with the reason if it is late.
std::string describe_wait(const AgentPool& pool);

/// How many agents each pool should have. Work goes to the fixed agents first, and then to the pools in their order.
std::vector<std::uint32_t> desired_agents(std::vector<Demand> demands, const Fleet& fleet, const AgentPools& pools);

}  // namespace muster
