#include "agent/execution/throttle.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "platform/mishaps.h"

namespace muster {

bool Throttle::try_enter() {
  const std::scoped_lock lock(mutex_);
  if (working_ >= most_) return false;
  ++working_;
  return true;
}

void Throttle::leave() {
  const std::scoped_lock lock(mutex_);
  --working_;
  left_at_ = steady_now();
}

void Throttle::narrow() {
  const std::scoped_lock lock(mutex_);
  most_ = std::max(1U, std::min(most_, working_ / 2));
}

void Throttle::narrow_to_one() {
  const std::scoped_lock lock(mutex_);
  most_ = 1;
}

void Throttle::open_fully() {
  const std::scoped_lock lock(mutex_);
  most_ = std::numeric_limits<unsigned>::max();
}

bool Throttle::is_alone_since(Seconds time) {
  const std::scoped_lock lock(mutex_);
  return working_ <= 1 && left_at_ <= time;
}

std::uint32_t affordable_slots(std::uint32_t slots) {
  constexpr std::uint64_t for_muster_itself = 40;
  constexpr std::uint64_t for_each_slot = 8;
  const std::uint64_t limit = platform::open_file_limit();
  if (limit < for_muster_itself + for_each_slot) {
    throw Error(fmt::format("Muster may open only {} files, and needs {} to run a test", limit,
                            for_muster_itself + for_each_slot),
                "raise the hard limit, with `ulimit -Hn` or a service's LimitNOFILE");
  }
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(slots, (limit - for_muster_itself) / for_each_slot));
}

}  // namespace muster
