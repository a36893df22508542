#pragma once

#include <string>

#include "agent/site.h"
#include "agent/stop_signal.h"
#include "core/events.h"
#include "files/transfer.h"

namespace muster {

// Both connect when they are first called. `site` and `stop` must outlive them.

/// Fetches a run's shipped files, until `stop` is raised.
BlobCall fetch_shipped_files(const Site& site, RunId run, const StopSignal& stop);

/// Sends a run's artifacts. Those of a stopped run are still sent, but a failure is then final.
BlobCall put_artifacts(const Site& site, RunId run, const StopSignal& stop);

}  // namespace muster
