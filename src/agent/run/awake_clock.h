#pragma once

// The clock of time limits. It stands still while Muster does, as after Ctrl-Z, in a paused container or on a machine
// that sleeps. Any thread may use it.

#include "agent/stop_signal.h"
#include "base/time.h"

namespace muster {

/// It may fall behind at any time when nobody is in `wait_awake`, so it is only good for limits.
Seconds awake_now();

/// As `StopSignal::wait`, until `deadline` on that clock or for `at_most` on the steady one.
bool wait_awake(const StopSignal& stop, platform::Handles handles, Seconds deadline, Seconds at_most);

}  // namespace muster
