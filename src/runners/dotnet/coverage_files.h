#pragma once

#include "runners/dotnet/launch.h"

namespace muster::dotnet {

/// Copies what a suite's coverage collector wrote for one host to `artifacts`, where the client finds it to merge.
void keep_coverage(const Strings& files, const SuiteSetup& setup, const fs::path& artifacts);

}  // namespace muster::dotnet
