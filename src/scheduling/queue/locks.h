#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/run/events.h"
#include "model/test_case.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

/// Who wants or has some locks.
struct LockHolder {
  RunId run = 0;
  AgentId agent = 0;
};

/// The named resources in use across the lab.
class LockTable {
 public:
  bool are_free(const std::vector<Lock>& locks, LockHolder holder) const;
  void acquire(const std::vector<Lock>& locks, LockHolder holder);
  void release(const std::vector<Lock>& locks, LockHolder holder);

 private:
  using Key = std::tuple<LockScope, std::int64_t, std::string>;

  static Key key_of(const Lock& lock, LockHolder holder);

  /// Runs may disagree on a capacity. Counting holders by the capacity that they named lets the strictest win.
  std::map<Key, std::map<std::uint32_t, std::uint32_t>> held_;
};

}  // namespace muster
