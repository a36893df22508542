#include "load/control/agent_selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "load/model/measures.h"
#include "load/model/shares.h"
#include "model/plan/features.h"

namespace muster::load {
namespace {

std::vector<AgentId> matching(const Fleet& fleet, const Strings& requirements) {
  std::vector<AgentId> agents;
  for (AgentId agent = 0; agent < fleet.size(); ++agent) {
    if (fleet[agent].takes_work() && !fleet[agent].draining && meets_all(fleet[agent].profile.attributes, requirements))
      agents.push_back(agent);
  }
  return agents;
}

std::map<AgentId, std::string> choose_watched(const Plan& plan, const Fleet& fleet, std::string& lacking) {
  std::map<AgentId, std::string> watched;
  for (const CollectingRole& role : plan.roles) {
    const Strings require = with_features(role.require, plan);
    const std::vector<AgentId> agents = matching(fleet, require);
    if (agents.empty())
      lacking = fmt::format("no agent has the role {}: {}", role.name, explain_no_match(fleet, require));
    for (const AgentId agent : agents) watched.emplace(agent, role.name);
  }
  // A goal may name its machine, as a .loadtest does.
  for (const Scenario& scenario : plan.load->scenarios) {
    if (!scenario.goal || !is_counter(scenario.goal->measure.metric)) continue;
    const std::vector<AgentId> all = matching(fleet, with_features({}, plan));
    for (const AgentId agent : all) {
      const std::string& name = fleet[agent].profile.name;
      if (all.size() > 1 && equal_ignoring_case(name, scenario.goal->measure.subject)) watched.emplace(agent, name);
    }
  }
  return watched;
}

}  // namespace

AgentSelection select_agents(const Plan& plan, const Fleet& fleet, const AgentPools& pools) {
  const LoadPlan& load = *plan.load;
  AgentSelection selection;
  const std::map<AgentId, std::string> watched = choose_watched(plan, fleet, selection.lacking);
  // Frameworks put their requirements on suites.
  Strings require = with_features(load.require, plan);
  for (const Suite& suite : plan.suites) require.insert(require.end(), suite.require.begin(), suite.require.end());
  if (!matching(fleet, {"load_generator=no"}).empty()) require.emplace_back("load_generator!=no");
  selection.agents = matching(fleet, require);
  if (selection.agents.empty()) {
    return {.lacking = "no agent can generate the load: " + explain_no_match(fleet, require, pools), .wanted = require};
  }
  std::erase_if(selection.agents, [&](AgentId agent) { return watched.contains(agent); });
  if (selection.agents.size() < std::max(load.agents, 1U)) {
    selection.lacking =
        fmt::format("the load needs {}, and the lab has {}{}", counted(std::max(load.agents, 1U), "agent"),
                    selection.agents.size(), watched.empty() ? "" : " besides those that are watched");
    selection.wanted = require;
    return selection;
  }
  std::ranges::stable_sort(selection.agents, {}, [&](AgentId agent) {
    return std::tuple(fleet[agent].reserved, fleet[agent].used_slots, !fleet[agent].profile.pool.empty());
  });
  if (load.agents > 0) selection.agents.resize(load.agents);
  std::ranges::sort(selection.agents, {}, [&](AgentId agent) { return fleet[agent].profile.name; });
  for (const AgentId agent : selection.agents)
    selection.participants.push_back({fleet[agent].profile.name, "", fleet[agent].profile.weight});
  for (const auto& [agent, role] : watched) {
    selection.agents.push_back(agent);
    selection.participants.push_back({fleet[agent].profile.name, role});
  }
  for (const Scenario& scenario : load.scenarios) {
    const std::vector<std::uint32_t> owners = owners_of_users(scenario, selection.participants);
    if (owners.empty()) {
      selection.lacking = fmt::format("the scenario {} runs only on {}, which the run does not have", scenario.name,
                                      join(scenario.agents, ", "));
    }
    for (const std::uint32_t owner : owners) ++selection.participants[owner].users;
  }
  return selection;
}

Assignment assignment_for(const AgentSelection& selection, std::size_t position, const AgentProfile& profile) {
  const auto attribute = [&](const std::string& name) {
    const auto found = profile.attributes.find(name);
    return found == profile.attributes.end() ? "" : join(found->second, ",");
  };
  return {selection.participants,  static_cast<std::uint32_t>(position),
          profile.slots,           attribute("ip_range"),
          attribute("ip_adapter"), attribute("source_ports")};
}

}  // namespace muster::load
