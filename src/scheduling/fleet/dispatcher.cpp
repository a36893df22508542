#include "scheduling/fleet/dispatcher.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace muster {

void Dispatcher::dispatch_to(AgentId agent, Seconds now) {
  deal({agent}, now);
  deal_ahead({agent}, now);
}

void Dispatcher::dispatch_to_all(Seconds now) {
  // Fixed agents are filled first, so that those of pools fall idle and leave.
  std::vector<AgentId> fixed;
  std::vector<AgentId> pooled;
  for (const AgentId agent : idle_) (lab_.fleet[agent].profile.pool.empty() ? fixed : pooled).push_back(agent);
  deal(std::move(fixed), now);
  deal(std::move(pooled), now);
  deal_ahead({idle_.begin(), idle_.end()}, now);
}

void Dispatcher::deal(std::vector<AgentId> agents, Seconds now) {
  // The longest work comes first, so it goes to the fastest agents. One lease each in turn spreads a small run.
  std::ranges::stable_sort(agents, {}, [&](AgentId agent) {
    return std::pair(std::lround(std::log2(lab_.fleet[agent].slowness) * 2), lab_.fleet[agent].used_slots);
  });
  while (!agents.empty()) {
    std::erase_if(agents, [&](AgentId agent) {
      if (lab_.fleet[agent].has_free_slot()) return !give_work(agent, now);
      if (!lab_.fleet[agent].wants_lease_ahead()) idle_.erase(agent);
      return true;
    });
  }
}

/// Comes after `deal`, so that nothing waits on one agent that another could start now.
void Dispatcher::deal_ahead(std::vector<AgentId> agents, Seconds now) {
  while (!agents.empty()) {
    std::erase_if(agents,
                  [&](AgentId agent) { return !lab_.fleet[agent].wants_lease_ahead() || !give_work(agent, now); });
  }
}

/// Asks for leases that wait on other agents, and that `idle` could start. False if there are none.
bool Dispatcher::recall_waiting_for(AgentId idle) {
  const std::uint32_t free = lab_.fleet[idle].profile.slots - lab_.fleet[idle].used_slots;
  std::uint32_t asked = 0;
  for (const auto& [holder, count] : holdings_.agents_ahead()) {
    for (const LeaseId lease : holdings_.waiting_on(holder)) {
      Run& run = *runs_.at(holdings_.find(lease)->holder.run);
      if (!run.may_use(idle) || !run.leases().could_go_to(lease, idle) || !holdings_.mark_recalled(lease)) continue;
      lab_.orders.emplace_back(holder, Recall{lease});
      if (++asked == free) return true;
    }
  }
  return asked > 0;
}

bool Dispatcher::give_work(AgentId agent, Seconds now) {
  // The highest priority first; then the user, and the run, that holds least and has waited longest.
  std::vector<std::pair<RunId, Run*>> order;
  std::ranges::copy_if(runs_, std::back_inserter(order),
                       [&](const auto& entry) { return entry.second->may_use(agent); });
  std::ranges::stable_sort(order, {}, [&](const auto& entry) {
    return std::pair(-std::int64_t{entry.second->priority()}, holdings_.shares_of(entry.second->user(), entry.first));
  });
  for (const auto& [id, run] : order) {
    Run::Offer offer = run->offer(last_lease_ + 1, agent, now);
    // Filling the free slots with narrow tests would keep a wide one waiting for ever.
    if (offer.awaits_slots) return false;
    if (!offer.lease) continue;
    holdings_.add(++last_lease_,
                  {{id, agent}, run->user(), offer.lease->slots, offer.lease->locks, false, offer.lease->ahead});
    lab_.orders.emplace_back(agent, std::move(*offer.lease));
    return true;
  }
  if (!lab_.fleet[agent].has_free_slot() || recall_waiting_for(agent)) return false;
  for (const auto& [id, run] : order) {
    if (const std::optional<LeaseId> lease = run->leases().to_recall_for(agent, now)) {
      lab_.orders.emplace_back(holdings_.find(*lease)->holder.agent, Recall{*lease});
      return false;
    }
  }
  for (const auto& [id, run] : order) {
    if (lab_.fleet[agent].used_slots > 0) break;
    if (std::optional<ListAhead> listing = run->offer_listing(last_lease_ + 1, agent)) {
      ++last_lease_;
      lab_.orders.emplace_back(agent, std::move(*listing));
      break;
    }
  }
  return false;
}

}  // namespace muster
