#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>
#include "scheduling/fleet/lab_state.h"
#include "scheduling/queue/locks.h"

namespace muster {

/// The slots and locks that leases hold across the lab, and each run's and each user's share of them.
class Holdings {
 public:
  struct Holding {
    LockHolder holder;
    std::string user;
    std::uint32_t slots = 0;
    std::vector<Lock> locks;
    bool revoked = false;  ///< Its results count for nothing, but it fills slots until the agent has stopped it.
    bool ahead = false;    ///< It was granted before the agent had a slot for it.
    bool recalled = false;
  };

  /// The lesser has the better claim: it holds fewer slots, or has waited longer.
  struct Share {
    std::uint64_t slots = 0;
    std::uint64_t last_turn = 0;
    auto operator<=>(const Share&) const = default;
  };

  explicit Holdings(Fleet& fleet) : fleet_(fleet) {}

  void add(LeaseId lease, Holding holding);
  Holding remove(LeaseId lease);

  /// Null for a lease that nobody holds.
  const Holding* find(LeaseId lease) const;
  const std::set<LeaseId>& of(AgentId agent) const;

  /// The agent's leases that have no slot yet, as far as it has said. It starts them in order.
  std::set<LeaseId> waiting_on(AgentId agent) const;

  /// The agents that hold leases which were granted ahead.
  const std::map<AgentId, std::size_t>& agents_ahead() const { return agents_ahead_; }

  /// False if the lease has been asked for already.
  bool mark_recalled(LeaseId lease) { return !std::exchange(leases_.at(lease).recalled, true); }

  const LockTable& locks() const { return locks_; }

  std::pair<Share, Share> shares_of(const std::string& user, RunId run) { return {users_[user], runs_[run]}; }
  void forget(RunId run) { runs_.erase(run); }

 private:
  Fleet& fleet_;
  std::unordered_map<LeaseId, Holding> leases_;
  std::vector<std::set<LeaseId>> by_agent_;
  std::map<AgentId, std::size_t> agents_ahead_;
  LockTable locks_;
  std::map<std::string, Share> users_;
  std::map<RunId, Share> runs_;
  std::uint64_t turns_ = 0;
};

}  // namespace muster
