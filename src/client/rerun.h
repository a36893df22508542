#pragma once

#include <string>

#include "base/error.h"
#include "client/options.h"

namespace muster::client {

/// Runs an earlier run's plan again, and follows it.
ExitCode rerun(const std::string& run, const RunOptions& options, bool failed_only);

/// Runs one test of an earlier run after those that ran before it in its process, or alone.
ExitCode replay(const std::string& run, const std::string& test, const RunOptions& options, bool alone);

}  // namespace muster::client
