#pragma once

#include "store/location.h"

namespace muster {

/// Copies a controller's data folder, which may be in use, to a new folder from which a controller can start.
/// The store there is SQLite, whatever it is here. `destination` appears only once it is whole and on disk. Throws
/// Error.
void back_up(const StoreLocation& location, const fs::path& destination);

}  // namespace muster
