#pragma once

// RESOURCE_GROUPS. The scheduler counts the slots of each type; the agent chooses which devices they are on.

#include <cstdint>
#include <string>
#include <vector>

#include "runners/ctest/entry.h"
#include "runners/runner.h"

namespace muster::ctest {

std::vector<Lock> resource_locks(const Entry& entry);

/// The devices that one running test holds. All runs on an agent draw on the same ones.
class ResourceGrant {
 public:
  /// Waits until they are free, or the job stops. Throws Error if the machine could never have enough.
  ResourceGrant(const Entry& entry, Batch& batch, std::size_t index);
  ResourceGrant(const ResourceGrant&) = delete;
  ResourceGrant& operator=(const ResourceGrant&) = delete;
  ~ResourceGrant();

  bool granted() const { return granted_; }

  /// Sets CTEST_RESOURCE_GROUP_COUNT and the rest.
  void describe_in(StringMap& environment) const;

  struct Need {
    std::size_t group = 0;
    std::string type;
    std::uint32_t slots = 0;
    std::string id;  ///< Of the device that it was given.
  };

 private:
  std::vector<Need> needs_;
  bool granted_ = false;
};

}  // namespace muster::ctest
