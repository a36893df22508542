#pragma once

#include <cstddef>
#include <memory>

#include "runners/runner.h"
#include "runners/toolchain/shared_deaths.h"

namespace muster::cargo {

/// Starts the suite's test program as Cargo would.
platform::Command program_command(const SuiteContext& context, const Slot& slot, const Strings& arguments);

/// For a program with the standard harness, which has `listed` tests under the suite's arguments.
std::unique_ptr<Host> open_program_host(const SuiteContext& context, const Slot& slot, std::size_t listed,
                                        SharedDeaths& deaths);

/// Runs a whole command as one test: the doc tests, or a program with a harness of its own.
std::unique_ptr<Host> open_command_host(const SuiteContext& context, const Slot& slot);

}  // namespace muster::cargo
