// What the Hub does for pools of cloud agents.

#include "controller/hub.h"
#include "protocol/codec.h"

namespace muster {

void Hub::set_pool(AgentPool pool) {
  call([&] { scheduler_.set_pool(std::move(pool)); });
}

pools::Survey Hub::survey(const std::string& pool) {
  return call([&] {
    pools::Survey survey{scheduler_.desired_in(pool, steady_now())};
    for (const auto& [name, agent] : agents_) {
      if (agent.record.pool != pool) continue;
      const AgentState& member = scheduler_.fleet()[agent.id];
      survey.agents.push_back({.name = name,
                               .connected = member.connected,
                               .present = agent.record.present,
                               .offline = member.profile.offline,
                               .needed = scheduler_.is_needed(agent.id),
                               .leases_held = member.leases_held});
    }
    return survey;
  });
}

void Hub::dismiss_agent(const std::string& name) {
  call([&] {
    const auto found = agents_.find(name);
    if (found == agents_.end()) return;
    Agent& agent = found->second;
    if (!agent.link || !agent.greeted || scheduler_.is_needed(agent.id)) return;
    scheduler_.close_runs_on(agent.id);
    if (std::exchange(agent.dismissed, true)) return;
    update(agent);
    agent.link->send(encode(ControllerMessage{{Restart{}}}));  // For a single-use agent that is the end.
  });
}

void Hub::forget_agent(const std::string& name) {
  call([&] {
    if (const auto found = agents_.find(name); found != agents_.end()) erase(found->second);
  });
}

}  // namespace muster
