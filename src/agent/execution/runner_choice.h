#pragma once

#include <memory>

#include "agent/run/reporter.h"
#include "reuse/places.h"
#include "reuse/running/project_traffic.h"
#include "runners/runner.h"

namespace muster {

/// The runner of the suite's framework, within the one for `--changed` if the plan asks for that.
std::unique_ptr<Runner> make_runner(const AgentRun& run, SuiteContext context, const StringMap& configuration,
                                    reuse::Folders folders, reuse::ProjectTraffic& traffic);

}  // namespace muster
