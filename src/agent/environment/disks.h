#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/agent_context.h"
#include "agent/execution/failure.h"
#include "platform/upkeep.h"

namespace muster {

/// "the disk that holds /x is full" if that is so of an agent's folder or the temporary one; otherwise empty.
std::string full_disk(const fs::path& agent_folder);

/// Removes what no run is using, as far as the disks lack ample room.
void make_room(const AgentContext& agent_context);

/// Where a run's tests are known to write.
struct RunFolders {
  std::vector<fs::path> disposable;  ///< Muster's own: the workspace and scratch folders.
  fs::path in_place;                 ///< The user's folder, if the tests run there.
};

/// Tells a test that filled a disk from one that suffered from it, and clears up after the former.
class DiskWatch {
 public:
  /// Notes how much room there is before the tests.
  DiskWatch(const AgentContext& agent_context, RunFolders folders);

  /// Why the failure is the disk's and not the test's; empty if it is the test's.
  std::string excuse(const Failure& failure) const;

 private:
  struct Disk {
    fs::path folder;
    platform::DiskRoom before;
  };

  std::string excuse_on_full(const Disk& disk, const Failure& failure) const;

  const AgentContext& agent_context_;
  RunFolders folders_;
  std::vector<Disk> disks_;
};

}  // namespace muster
