#pragma once

#include "runners/dotnet/launch.h"

namespace muster::dotnet {

/// Throws InputError for a setting that Muster cannot honour and that could change the result.
void refuse_unhonoured_settings(const SuiteSetup& setup);

/// Names each setting that no host will honour.
Strings unhonoured_settings(const SuiteSetup& setup);

}  // namespace muster::dotnet
