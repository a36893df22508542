#pragma once

#include <vector>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/launch.h"

namespace muster::dotnet {

/// The catalogue's tests as the scheduler needs them: by class, and together or apart where the suite says so.
std::vector<TestCase> arrange(const Catalogue& catalogue, const SuiteSetup& setup, Job& job);

}  // namespace muster::dotnet
