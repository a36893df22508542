#pragma once

#include "runners/ctest/entry.h"
#include "runners/runner.h"

namespace muster::ctest {

/// Whether the tests find the build folder at the path that it was configured for.
bool has_clients_paths(const SuiteContext& context, const Slot& slot);

/// An entry's command, folder and environment on this agent. Throws Error if CTest would not run it.
platform::Command command_for(const Entry& entry, const SuiteContext& context, const Slot& slot);

}  // namespace muster::ctest
