#pragma once

#include <string>

#include "agent/execution/excuses.h"
#include "agent/execution/run_context.h"

namespace muster {

/// Stops a lease's work through no fault of its tests, and keeps the reason.
class LeaseControl {
 public:
  explicit LeaseControl(RunContext& run) : run_(run) {}

  /// Any thread may call it.
  void stop() { stop_.raise(); }
  bool is_stopped() const { return stop_.is_raised(); }
  const StopSignal& signal() const { return stop_; }

  void watch_disks(const LiveSuite& suite) { excuses_.watch_disks(run_.folders_of(suite)); }

  /// Stops the lease if the failure is Muster's or the machine's, so that its work is done again.
  bool is_excused(const Failure& failure);
  void hand_back(const std::string& excuse);

  /// Gives the suite up. If every agent does, the run is incomplete.
  void drop_out(std::string reason, std::string output);
  bool has_given_up() const { return !given_up_because_.empty(); }

  /// Drops out if `text` says that a test needs something which the client has and this agent lacks.
  bool shows_a_lack(const LiveSuite& suite, const std::string& text);

  /// Says in `ended` whether the lease was stopped, and why.
  void explain(LeaseEnded& ended) const;

 private:
  RunContext& run_;
  StopSignal stop_;
  Excuses excuses_{run_.agent_context(), stop_};
  std::string given_up_because_;
  std::string given_up_output_;
};

}  // namespace muster
