#pragma once

#include "agent/agent_context.h"
#include "agent/execution/failure.h"

namespace muster {

/// Call before blaming anyone. A shutdown signals the agent, its supervisors and its tests in any order, so the agent's
/// own signal may still be on its way. This waits for it as long as the signs warrant, and says whether it came, or
/// `stop` was raised otherwise.
bool is_shutting_down(const AgentContext& agent_context, const StopSignal& stop, const Failure& failure);

}  // namespace muster
