#pragma once

#include <string>

#include "runners/ctest/entry.h"
#include "runners/runner.h"

namespace muster::ctest {

/// Whether `judge` needs what the test printed.
bool is_judged_by_output(const Entry& entry);

/// What CTest makes of a command that ended so. Throws Error.
TestResult judge(const Entry& entry, const platform::ExitStatus& status, std::string output);

}  // namespace muster::ctest
