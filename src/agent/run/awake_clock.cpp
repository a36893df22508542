#include "agent/run/awake_clock.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace muster {
namespace {

// Whoever waits reads the clock this often, so a much longer gap between two readings was a pause.
constexpr Seconds between_readings_s = 0.25;
constexpr Seconds longest_gap_s = 2 * between_readings_s;

}  // namespace

Seconds awake_now() {
  static std::mutex mutex;
  static Seconds read_at = steady_now();
  static Seconds awake_s = 0;
  const std::scoped_lock lock(mutex);
  const Seconds now = steady_now();
  awake_s += std::min(now - std::exchange(read_at, now), longest_gap_s);
  return awake_s;
}

bool wait_awake(const StopSignal& stop, platform::Handles handles, Seconds deadline, Seconds at_most) {
  handles.push_back(stop.handle());
  const Seconds until = steady_now() + at_most;
  while (true) {
    const Seconds left_s = std::min(deadline - awake_now(), until - steady_now());
    const Seconds slice_s = deadline == never ? left_s : std::min(left_s, between_readings_s);
    if (platform::wait_for_any(handles, steady_now() + slice_s) || left_s <= 0) return !stop.is_raised();
  }
}

}  // namespace muster
