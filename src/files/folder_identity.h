#pragma once

#include <string>

#include "base/file.h"

namespace muster {

/// Tells a folder from its copies, on this machine or another. Empty if there is none.
std::string identity_of_folder(const fs::path& folder);

}  // namespace muster
