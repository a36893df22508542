#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/load/events.h"
#include "model/plan/plan.h"
#include "scheduling/fleet/fleet.h"

namespace muster::load {

/// The agents of a load run: those that generate its load, and then those that are only watched.
struct AgentSelection {
  std::vector<AgentId> agents;
  std::vector<Participant> participants;
  std::string lacking;  ///< Why the lab cannot give the run all that it needs.

  // Set only if what it lacks is agents to generate the load:
  std::optional<Strings> wanted;  ///< Their requirements. `agents` then has those that there are.
};

/// Prefers agents that are idle.
AgentSelection select_agents(const Plan& plan, const Fleet& fleet, const AgentPools& pools = {});

Assignment assignment_for(const AgentSelection& selection, std::size_t position, const AgentProfile& profile);

}  // namespace muster::load
