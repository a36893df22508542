#pragma once

// Asks CTest what a build folder holds.

#include <functional>
#include <vector>

#include "runners/ctest/entry.h"
#include "runners/launcher.h"
#include "runners/runner.h"

namespace muster::ctest {

/// Throws InputError for an option of CTest that Muster cannot honour.
void check_options(const Strings& arguments);

/// The command that lists the tests of a suite whose target is a build folder. Throws Error if there is no CTest.
platform::Command listing_command(Launcher& launcher, const Suite& suite, const StringMap& environment);

/// Reads that command's output, and adds what CTest leaves out of it. Throws HostFailure, or InputError.
std::vector<Entry> entries_from(const platform::Completed& listing, const Suite& suite);

/// The value of one of CTest's options, as in "-C Debug".
std::optional<std::string> option_value(const Strings& arguments, const Strings& spellings);

}  // namespace muster::ctest
