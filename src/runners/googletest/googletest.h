#pragma once

#include "runners/framework.h"

namespace muster {

Framework googletest_framework();

/// Runs batches of the cases of one GoogleTest program, by name. `program` may have arguments of its own.
std::unique_ptr<Host> googletest_host(platform::Command program, const fs::path& scratch);

}  // namespace muster
