#pragma once

// CTest runs a project's scripts in its own process, so its tests inherit what those set with `set(ENV{NAME} ...)`.

#include "platform/process.h"

namespace muster::ctest {

/// Whether any script that CTest reads for a build folder mentions the environment.
bool scripts_may_set_variables(const fs::path& folder);

/// Turns a command that lists the tests into one that prints the environment before and after the scripts.
platform::Command variables_command(platform::Command listing, const fs::path& scratch);

/// From its output: NAME=VALUE for each variable that was set, and NAME for each that was removed.
Strings changed_variables(const fs::path& scratch);

}  // namespace muster::ctest
