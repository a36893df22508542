#pragma once

#include "agent/agent_context.h"
#include "agent/execution/failure.h"

namespace muster {

/// Call before blaming anyone. A shutdown signals the agent, its supervisors and its tests in any order, so the agent's
/// own signal may still be on its way. This waits for it as long as the signs warrant, and says whether it came, or
/// `stop` was raised otherwise.
bool is_shutting_down(const AgentContext& agent_context, const StopSignal& stop, const Failure& failure);

/// Work that catches a shutdown's signal may also end as if all were well. So work that has lasted so long is believed
/// only once the agent has outlived it by this time without a signal of its own.
Seconds time_of_doubt(const AgentContext& agent_context, Seconds lasted_s);

/// Whether work that ended well at `ended_at` stays in doubt beyond that time, since a signal has ended other work.
bool has_signs_against(Seconds ended_at);

/// Waits out the doubt about work that has just ended well. False if the agent was told to end before that was over.
bool outlives(const AgentContext& agent_context, Seconds lasted_s);

}  // namespace muster
