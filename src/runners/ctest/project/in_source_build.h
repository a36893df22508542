#pragma once

#include <vector>

#include "base/file.h"
#include "files/shipping/project_files.h"

namespace muster::ctest {

/// The outermost files and folders below `top` that are not `shipped`, and that CMake wrote or the build's rules name.
std::vector<fs::path> unshipped_build_output(const fs::path& top, const StampsByPath& shipped);

}  // namespace muster::ctest
