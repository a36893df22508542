#pragma once

#include "agent/failure.h"
#include "agent/site.h"

namespace muster {

/// Call before blaming anyone. A shutdown signals the agent, its supervisors and its tests in any order, so the agent's
/// own signal may still be on its way. This waits for it as long as the signs warrant, and says whether it came, or
/// `stop` was raised otherwise.
bool is_shutting_down(const Site& site, const StopSignal& stop, const Failure& failure);

}  // namespace muster
