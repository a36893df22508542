#pragma once

#include <cstdint>
#include <limits>
#include <mutex>

#include "base/time.h"

namespace muster {

/// Bounds how many leases work at once on a machine that cannot bear all its slots. Any thread may call it.
class Throttle {
 public:
  bool try_enter();
  void leave();

  /// From now on fewer leases work at once than at present, but at least one.
  void narrow();
  void narrow_to_one();
  void open_fully();

  /// For a lease that is at work: whether no other has been since `time`, on the steady clock.
  bool is_alone_since(Seconds time);

 private:
  std::mutex mutex_;
  unsigned working_ = 0;
  unsigned most_ = std::numeric_limits<unsigned>::max();
  Seconds left_at_ = -never;
};

/// As many of `slots` as the limit on open files can serve. Throws Error if that is none.
std::uint32_t affordable_slots(std::uint32_t slots);

}  // namespace muster
