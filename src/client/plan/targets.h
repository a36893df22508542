#pragma once

#include <vector>

#include "formats/plan_file.h"
#include "runners/framework.h"

namespace muster::client {

/// What a suite is called after its target.
std::string name_for(const fs::path& target, const fs::path& project);

/// Turns what the user asked for into suites: expands patterns and matrices, finds each target's framework, and builds
/// what needs it. Suites are named relative to `project`. Throws InputError.
std::vector<Suite> resolve_targets(const SuiteRequest& request, const fs::path& project, const TargetOptions& options);

}  // namespace muster::client
