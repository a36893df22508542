#pragma once

#include <vector>

#include "formats/toml_table.h"
#include "pools/settings.h"

namespace muster::pools {

/// Reads each [[pool]] of `file`, whose relative paths start at `folder`. Throws InputError.
std::vector<Settings> read_pools(const TomlTable& file, const fs::path& folder);

}  // namespace muster::pools
