#pragma once

#include <string>

#include "runners/dotnet/launch.h"

namespace muster::dotnet {

/// Names the setting, in a settings or configuration file, that has the assembly's tests run one at a time.
/// Empty if there is none.
std::string setting_against_parallelism(const SuiteSetup& setup);

}  // namespace muster::dotnet
