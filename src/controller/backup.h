#pragma once

#include "base/file.h"

namespace muster {

/// Copies a controller's data folder, which may be in use, to a new folder from which a controller can start.
/// `destination` appears only once it is whole and on disk. Throws Error.
void back_up(const fs::path& data_folder, const fs::path& destination);

}  // namespace muster
