#include "store/sql/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/overloaded.h"
#include "platform/files.h"
#include "platform/upkeep.h"

namespace muster {
namespace {

constexpr int longest_wait_for_lock_ms = 30'000;

/// SQLite takes a null pointer for NULL.
const char* start_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int bind_value(sqlite3_stmt* statement, int index, const SqlValue& value) {
  return std::visit(Overloaded{[&](std::monostate) { return sqlite3_bind_null(statement, index); },
                               [&](std::int64_t number) { return sqlite3_bind_int64(statement, index, number); },
                               [&](double number) { return sqlite3_bind_double(statement, index, number); },
                               [&](std::string_view text) {
                                 return sqlite3_bind_text64(statement, index, start_of(text), text.size(),
                                                            SQLITE_TRANSIENT, SQLITE_UTF8);
                               },
                               [&](Blob blob) {
                                 return sqlite3_bind_blob64(statement, index, start_of(blob.bytes), blob.bytes.size(),
                                                            SQLITE_TRANSIENT);
                               }},
                    value);
}

}  // namespace

class Sqlite::Steps final : public Cursor {
 public:
  Steps(Sqlite& database, sqlite3_stmt* statement) : database_(database), statement_(statement, sqlite3_reset) {}

  bool next() override {
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
    return status == SQLITE_ROW;
  }

  int columns() const override { return sqlite3_column_count(statement_.get()); }

  SqlValue at(int column) override {
    sqlite3_stmt* row = statement_.get();
    const int type = sqlite3_column_type(row, column);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return static_cast<std::int64_t>(sqlite3_column_int64(row, column));
    if (type == SQLITE_FLOAT) return sqlite3_column_double(row, column);
    const auto* start = static_cast<const char*>(sqlite3_column_blob(row, column));
    const std::string_view bytes(start, static_cast<std::size_t>(sqlite3_column_bytes(row, column)));
    return type == SQLITE_BLOB ? SqlValue(Blob{bytes}) : SqlValue(bytes);
  }

 private:
  Sqlite& database_;
  Statement statement_;
};

Sqlite::Sqlite(fs::path file) : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  if (!fs::exists(file_)) platform::create_private_file(file_, "");
  platform::make_private(file_);
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(file_.string().c_str(), &connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, longest_wait_for_lock_ms);
  run_script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
}

void Sqlite::use_write_ahead_log() {
  // Two programs that switch a new file at once would deadlock, so SQLite refuses one without waiting.
  int status = SQLITE_BUSY;
  for (int waited_ms = 0; status == SQLITE_BUSY && waited_ms < longest_wait_for_lock_ms;) {
    status = sqlite3_exec(connection_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (status == SQLITE_BUSY) waited_ms += sqlite3_sleep(2);
  }
  check(status);
}

int Sqlite::change(std::string_view sql, std::span<const SqlValue> values) {
  open(sql, values)->next();
  return sqlite3_changes(connection_.get());
}

void Sqlite::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::unique_ptr<Database::Cursor> Sqlite::open(std::string_view sql, std::span<const SqlValue> values) {
  sqlite3_stmt* statement = prepare(sql);
  int index = 0;
  for (const SqlValue& value : values) check(bind_value(statement, ++index, value));
  return std::make_unique<Steps>(*this, statement);
}

void Sqlite::roll_back() noexcept {
  sqlite3* connection = connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

sqlite3_stmt* Sqlite::prepare(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT,
                           &statement, nullptr));
  statements_.try_emplace(std::string(sql), statement, sqlite3_finalize);
  return statement;
}

void Sqlite::check(int status) const {
  if (status != SQLITE_OK) throw Error(fmt::format("{}: {}", file_.string(), sqlite3_errmsg(connection_.get())));
}

}  // namespace muster
