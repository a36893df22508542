#pragma once

#include <vector>
#include "scheduling/run/leases.h"

namespace muster {

// What a run's leases and queues say of the time and the agents that it still needs.

/// The longest running first.
std::vector<RunningTest> running_tests(const RunState& run, const Leases& leases, Seconds now);

/// Without what the run waits for.
Progress forecast_progress(const RunState& run, const Leases& leases, Seconds now);

void forecast_demand(const RunState& run, const Leases& leases, const AgentWait& agent_wait,
                     std::vector<Demand>& demands, Seconds now);

}  // namespace muster
