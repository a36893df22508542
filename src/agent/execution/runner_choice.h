#pragma once

#include <memory>

#include "agent/run/reporter.h"
#include "reuse/places.h"
#include "runners/runner.h"

namespace muster {

/// The runner of the suite's framework, within the one for `--changed` if the plan asks for that.
std::unique_ptr<Runner> make_runner(const AgentRun& run, SuiteContext context, const StringMap& configuration,
                                    reuse::Folders folders);

}  // namespace muster
