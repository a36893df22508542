#pragma once

// What a folder with CMake files means as a target, and to `muster init`.

#include "runners/framework.h"

namespace muster::ctest {

/// CTest knows all the tests of a build folder, whatever solutions and scripts the build has put there.
bool is_build_folder(const fs::path& folder);

/// A Python or .NET project may use CMake only to build a part of itself.
FolderClaim folder_claim(const fs::path& folder);

fs::path target_for_plan(const fs::path& target, Strings& advice);

/// `framework`, with the three functions above as its rules.
Framework with_detection(Framework framework);

}  // namespace muster::ctest
