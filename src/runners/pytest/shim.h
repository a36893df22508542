#pragma once

#include "base/file.h"

namespace muster::pytest {

// For `--changed`. The shim's `reuse` package takes them out of the tests' variables.

/// The project's folder and, on a second line, a folder that all processes of the suite share.
inline constexpr const char* observed_variable = "MUSTER_PYTEST_OBSERVED";
/// A file with a worker's tag and the listed positions of its tests. It collects only their files.
inline constexpr const char* unit_variable = "MUSTER_PYTEST_UNIT";
/// In the shared folder: what the lead has collected. A lead that finds it there may repeat it, and collect nothing.
inline constexpr const char* collected_file = "listing";

/// Unpacks the Python files of shim/ below `cache`, unless they are there, and returns the folder for Python to run.
fs::path install_shim(const fs::path& cache);

}  // namespace muster::pytest
