#pragma once

#include <memory>

#include "runners/runner.h"

namespace muster {

/// The suite's own runner. If the suite has left a git repository at the desk, then whatever passes or is skipped after
/// asking git about the project in vain is unproven.
std::unique_ptr<Runner> make_runner_watching_git(SuiteContext context);

}  // namespace muster
