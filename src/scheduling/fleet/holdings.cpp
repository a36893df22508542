#include "scheduling/fleet/holdings.h"

namespace muster {

void Holdings::add(LeaseId lease, Holding holding) {
  const AgentId agent = holding.holder.agent;
  fleet_[agent].used_slots += holding.slots;
  ++fleet_[agent].leases_held;
  by_agent_.resize(fleet_.size());
  by_agent_[agent].insert(lease);
  if (holding.ahead) ++agents_ahead_[agent];
  locks_.acquire(holding.locks, holding.holder);
  if (!holding.revoked) {
    ++turns_;
    for (Share* share : {&runs_[holding.holder.run], &users_[holding.user]})
      *share = {share->slots + holding.slots, turns_};
  }
  leases_.emplace(lease, std::move(holding));
}

Holdings::Holding Holdings::remove(LeaseId lease) {
  Holding holding = std::move(leases_.extract(lease).mapped());
  fleet_[holding.holder.agent].used_slots -= holding.slots;
  by_agent_[holding.holder.agent].erase(lease);
  if (holding.ahead && --agents_ahead_[holding.holder.agent] == 0) agents_ahead_.erase(holding.holder.agent);
  locks_.release(holding.locks, holding.holder);
  if (!holding.revoked) {
    runs_[holding.holder.run].slots -= holding.slots;
    users_[holding.user].slots -= holding.slots;
  }
  return holding;
}

const Holdings::Holding* Holdings::find(LeaseId lease) const {
  const auto found = leases_.find(lease);
  return found != leases_.end() ? &found->second : nullptr;
}

const std::set<LeaseId>& Holdings::of(AgentId agent) const {
  static const std::set<LeaseId> none;
  return agent < by_agent_.size() ? by_agent_[agent] : none;
}

std::set<LeaseId> Holdings::waiting_on(AgentId agent) const {
  std::set<LeaseId> waiting;
  std::uint64_t slots = 0;
  for (const LeaseId lease : of(agent)) {
    const Holding& holding = leases_.at(lease);
    slots += holding.slots;
    if (holding.ahead && slots > fleet_[agent].profile.slots) waiting.insert(lease);
  }
  return waiting;
}

}  // namespace muster
