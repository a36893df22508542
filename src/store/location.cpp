#include "store/location.h"

#include <fmt/core.h>

#include "base/text.h"
#include "platform/files.h"
#include "store/copying.h"
#include "store/migrations.h"

namespace muster {
namespace {

std::string remembered_url(const fs::path& data_folder) {
  const fs::path file = data_folder / database_file;
  return fs::exists(file) ? std::string(trim(read_file(file))) : std::string();
}

}  // namespace

StoreLocation locate_store(const fs::path& data_folder, const std::string& given_url) {
  const std::string url = given_url.empty() ? remembered_url(data_folder) : given_url;
  if (url.empty()) return {data_folder};
  StoreLocation location{data_folder, DatabaseUrl(url)};
  if (fs::exists(data_folder / sqlite_file)) {
    throw InputError(
        fmt::format("{} has a SQLite store, which {} would hide", data_folder.string(), location.database->name()),
        "copy it there with `muster controller copy --data DIR --database URL`, or choose another --data");
  }
  return location;
}

std::unique_ptr<Database> connect_to(const StoreLocation& location) {
  if (location.database) return std::make_unique<Postgresql>(*location.database, location.epoch);
  return std::make_unique<Sqlite>(location.data_folder / sqlite_file);
}

void remember_database(const fs::path& data_folder, const DatabaseUrl& database) {
  if (remembered_url(data_folder) != database.secret_text())
    platform::write_private_file(data_folder / database_file, database.secret_text() + "\n");
}

std::uint64_t copy_to_database(const fs::path& data_folder, const DatabaseUrl& database) {
  std::uint64_t rows = 0;
  {
    Sqlite from(data_folder / sqlite_file);
    migrate(from);
    Postgresql to(database);
    migrate(to);
    rows = copy_store(from, to);
    from.run_script("PRAGMA wal_checkpoint(TRUNCATE)");  // The file is about to part from its log.
  }
  remember_database(data_folder, database);
  fs::rename(data_folder / sqlite_file, data_folder / copied_sqlite_file);
  return rows;
}

}  // namespace muster
