#pragma once

#include <string>

#include "base/error.h"
#include "client/options.h"

namespace muster::client {

/// Finds out by experiment what a test's failure in an earlier run depends on, and prints the answer.
ExitCode why(const std::string& run, const std::string& test, RunOptions options);

}  // namespace muster::client
