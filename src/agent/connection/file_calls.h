#pragma once

#include <string>

#include "agent/agent_context.h"
#include "agent/stop_signal.h"
#include "files/transfer.h"
#include "model/run/events.h"

namespace muster {

// Both connect when they are first called. `context` and `stop` must outlive them.

/// Fetches a run's shipped files, until `stop` is raised.
BlobCall fetch_shipped_files(const AgentContext& agent_context, RunId run, const StopSignal& stop);

BlobCall fetch_partial_results(const AgentContext& agent_context, RunId run, const StopSignal& stop);

/// Sends a run's artifacts. Those of a stopped run are still sent, but a failure is then final.
BlobCall put_artifacts(const AgentContext& agent_context, RunId run, const StopSignal& stop);
/// One of the calls about the records of `--changed`: "fetch", "add" or "key".
BlobCall call_about_records(const AgentContext& agent_context, RunId run, const std::string& name,
                            const StopSignal& stop);

}  // namespace muster
