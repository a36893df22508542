#pragma once

#include "runners/dotnet/launch.h"

namespace muster::dotnet {

/// Throws InputError for a setting that Muster cannot honour and that could change the result.
void refuse_unhonoured_settings(const SuiteSetup& setup);

/// Throws InputError if VSTest would start an adapter or a data collector of `folders`, and Muster would not.
/// `collect` is the project's VSTestCollect.
void refuse_unused_extensions(const SuiteSetup& setup, const std::vector<fs::path>& folders,
                              const std::string& collect);

/// Names each setting that no host will honour.
Strings unhonoured_settings(const SuiteSetup& setup);

}  // namespace muster::dotnet
