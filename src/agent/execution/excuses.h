#pragma once

#include <optional>
#include <string>

#include "agent/agent_context.h"
#include "agent/environment/disks.h"
#include "agent/execution/failure.h"

namespace muster {

/// Finds out whether a failure in some work is Muster's or the machine's. Such work is not blamed, but done again.
class Excuses {
 public:
  /// Only trouble from now on counts.
  Excuses(const AgentContext& agent_context, const StopSignal& stop) : agent_context_(agent_context), stop_(stop) {}

  /// Call once the run's files are in place.
  void watch_disks(RunFolders folders) { disks_.emplace(agent_context_, std::move(folders)); }

  /// Nothing if the failure stands. Otherwise the reason, which is empty if the work is being stopped anyway.
  std::optional<std::string> find(const Failure& failure);

 private:
  std::optional<std::string> find_shortage(const Failure& failure) const;

  const AgentContext& agent_context_;
  const StopSignal& stop_;
  Seconds began_at_ = steady_now();
  Seconds disk_cleared_at_ = began_at_;
  std::optional<DiskWatch> disks_;
};

}  // namespace muster
