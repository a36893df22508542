#pragma once

#include <string>
#include <vector>
#include "model/messages.h"
#include "model/run/run_update.h"
#include "scheduling/fleet/demand.h"

namespace muster {

/// What the Scheduler needs of any run, of tests or of load. It does no I/O and reads no clock.
class ScheduledRun {
 public:
  virtual ~ScheduledRun() = default;

  /// Takes every step that is due. Says whether agents may now find work that they did not.
  virtual bool advance(Seconds now) = 0;
  virtual void cancel(const std::string& reason) = 0;
  virtual bool is_over() const = 0;

  /// Once the run is over, this has its end.
  virtual RunUpdate take_update() = 0;

  /// For a report that names the run, and not a lease.
  virtual void receive(AgentId agent, Report report) = 0;

  /// The agent has connected again; `held` is null if it no longer has the run. False if it must drop the run.
  virtual bool agent_returned(AgentId agent, const HeldRun* held) = 0;
  virtual void agent_lost(AgentId agent, Loss loss) = 0;

  virtual bool is_open_on(AgentId agent) const = 0;

  /// Whether the agent holds something for the run that no other can take over.
  virtual bool needs(AgentId agent) const = 0;
  virtual void add_demand(std::vector<Demand>& demands, Seconds now) const = 0;
  virtual Progress progress(Seconds now) const = 0;
};

}  // namespace muster
