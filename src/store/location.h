#pragma once

// Where a data folder's store is: in a SQLite file there, or in the PostgreSQL database that the folder remembers.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "store/postgresql/url.h"
#include "store/sql/database.h"

namespace muster {

inline constexpr const char* sqlite_file = "muster.db";
inline constexpr const char* database_file = "database.url";
inline constexpr const char* copied_sqlite_file = "muster.db.copied";

struct StoreLocation {
  fs::path data_folder;
  std::optional<DatabaseUrl> database;
  std::optional<std::int64_t> epoch;  ///< That of the controller which leads on the database.
};

/// The database is `given_url`, or else the one that the folder remembers. Throws InputError where that would pass over
/// a SQLite store.
StoreLocation locate_store(const fs::path& data_folder, const std::string& given_url = {});

std::unique_ptr<Database> connect_to(const StoreLocation& location);

void remember_database(const fs::path& data_folder, const DatabaseUrl& database);

/// Copies a folder's SQLite store, which must not be in use, to an empty database. The folder uses that from then on.
/// Returns the number of rows.
std::uint64_t copy_to_database(const fs::path& data_folder, const DatabaseUrl& database);

}  // namespace muster
