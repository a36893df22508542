#pragma once

#include "runners/runner.h"

namespace muster::dotnet {

/// WebApplicationFactory reads the folders of web projects from a file that the build wrote. On an agent this gives
/// that file the paths which the tests will see.
void relocate_content_roots(const Suite& localised, const PathMap& paths, const Launcher& launcher);

}  // namespace muster::dotnet
