#pragma once

// Compiled programs as a client sees them. They may be built for another system than its own.

#include <vector>

#include "base/file.h"

namespace muster {

bool is_windows_program(const fs::path& path);

/// Whether an agent on some system could start the file as machine code.
bool is_compiled_program(const fs::path& path);

/// The DLLs that the Windows programs among these are linked with, found beside them or in PATH, less Windows' own.
std::vector<fs::path> private_dlls(const std::vector<fs::path>& programs);

}  // namespace muster
