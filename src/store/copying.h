#pragma once

#include <cstdint>

#include "store/postgresql/connection.h"
#include "store/sql/sqlite.h"

namespace muster {

// These copy every table of a store, as it is at one moment, to an empty one: all of it or nothing. Both stores must
// have been migrated. They return the number of rows.

std::uint64_t copy_store(Sqlite& from, Postgresql& to);
std::uint64_t copy_store(Database& postgresql, Sqlite& to);

/// Makes the next id that a table of SQLite gives out follow `last`.
void set_last_id(Sqlite& database, const std::string& table, std::int64_t last);

}  // namespace muster
