#pragma once

#include <vector>

#include "scheduling/run/run_state.h"

namespace muster {

/// A note for each source that ran one test at a time, and whose durations show that `--spread` would shorten the run.
std::vector<Problem> advise_spreading(RunState& run);

}  // namespace muster
