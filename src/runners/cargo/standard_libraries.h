#pragma once

#include "base/file.h"
#include "base/text.h"

namespace muster::cargo {

/// The folder of Rust's standard libraries, from the answers of rustc that Cargo keeps in the folder of a build that
/// has just run with `environment`. Empty if they do not show it. Asking rustc takes as long as a build with nothing to
/// do.
fs::path remembered_standard_libraries(const fs::path& builds, const StringMap& environment);

}  // namespace muster::cargo
