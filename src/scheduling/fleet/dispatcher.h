#pragma once

#include <map>
#include <set>
#include <vector>
#include "scheduling/fleet/holdings.h"
#include "scheduling/run/run.h"

namespace muster {

/// Deals the runs' work out to free slots, fairly among users and runs.
class Dispatcher {
 public:
  /// `epoch` is greater at each start of a controller, which keeps lease numbers unique.
  Dispatcher(LabState& lab, Holdings& holdings, const std::map<RunId, Run*>& runs, std::uint32_t epoch)
      : lab_(lab), holdings_(holdings), runs_(runs), last_lease_(LeaseId{epoch} << 32U) {}

  /// The agent may have a free slot. It is offered work from now on, until it has none.
  void mark_idle(AgentId agent) { idle_.insert(agent); }

  void dispatch_to(AgentId agent, Seconds now);
  void dispatch_to_all(Seconds now);

 private:
  void deal(std::vector<AgentId> agents, Seconds now);
  void deal_ahead(std::vector<AgentId> agents, Seconds now);
  bool give_work(AgentId agent, Seconds now);
  bool recall_waiting_for(AgentId idle);

  LabState& lab_;
  Holdings& holdings_;
  const std::map<RunId, Run*>& runs_;
  std::set<AgentId> idle_;
  LeaseId last_lease_;
};

}  // namespace muster
