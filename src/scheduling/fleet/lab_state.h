#pragma once

#include <set>
#include <utility>
#include <vector>
#include "model/lease_times.h"
#include "model/messages.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

class Ledger;

using Orders = std::vector<std::pair<AgentId, Order>>;

/// What all of a scheduler's runs share.
struct LabState {
  bool is_private = false;  ///< A local run's: one agent, which is never lost, and no other will come.
  LeaseTimes times;
  Fleet fleet;
  AgentPools pools;
  Orders orders;              ///< Still to be sent.
  std::set<AgentId> awaited;  ///< After a restart: those that may hold leases, and have not yet said.
  std::uint64_t serial = 1;   ///< Of the commit that is being collected.
  std::uint64_t committed = 0;
  std::set<const Ledger*> ledgers;  ///< Of the runs of tests that are in progress.
};

}  // namespace muster
