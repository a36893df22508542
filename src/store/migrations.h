#pragma once

#include "store/sql/database.h"

namespace muster {

/// Brings a store up to this version's schema. Throws Error, changing nothing, if it is from a newer version.
void migrate(Database& database);

}  // namespace muster
