#pragma once

#include <vector>

#include "base/file.h"

namespace muster::platform {

/// Where the variables and the account say that the user's home is. They need not agree.
std::vector<fs::path> home_folders();

}  // namespace muster::platform
