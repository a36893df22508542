#pragma once

#include "base/file.h"

namespace muster::pytest {

/// Unpacks the Python files of shim/ below `cache`, unless they are there, and returns the folder for Python to run.
fs::path install_shim(const fs::path& cache);

}  // namespace muster::pytest
