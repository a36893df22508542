#pragma once

#include <memory>

#include "runners/runner.h"

namespace muster::dotnet {

/// Lists and runs the tests of one assembly.
std::unique_ptr<Runner> make_assembly_runner(SuiteContext context);

}  // namespace muster::dotnet
