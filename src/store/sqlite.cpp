#include "store/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"

namespace muster {
namespace {

constexpr int longest_wait_for_lock_ms = 30'000;

}  // namespace

Database::Rows::Rows(Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_reset) {}

bool Database::Rows::next() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

bool Database::Rows::is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }

std::int64_t Database::Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

double Database::Rows::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string Database::Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Database::Rows::bind(int index, std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_.get(), index, text.empty() ? "" : text.data(), text.size(),
                                      SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Rows::bind(int index, Blob blob) {
  database_.check(sqlite3_bind_blob64(statement_.get(), index, blob.bytes.empty() ? "" : blob.bytes.data(),
                                      blob.bytes.size(), SQLITE_TRANSIENT));
}

void Database::Rows::bind(int index, double number) {
  database_.check(sqlite3_bind_double(statement_.get(), index, number));
}

void Database::Rows::bind_integer(int index, std::int64_t number) {
  database_.check(sqlite3_bind_int64(statement_.get(), index, number));
}

Database::Transaction::Transaction(Database& database) : database_(database) { database.run("BEGIN IMMEDIATE"); }

Database::Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

Database::Database(fs::path file) : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(file_.string().c_str(), &connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, longest_wait_for_lock_ms);
  run_script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
}

void Database::use_write_ahead_log() {
  // Two programs that switch a new file at once would deadlock, so SQLite refuses one without waiting.
  int status = SQLITE_BUSY;
  for (int waited_ms = 0; status == SQLITE_BUSY && waited_ms < longest_wait_for_lock_ms;) {
    status = sqlite3_exec(connection_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (status == SQLITE_BUSY) waited_ms += sqlite3_sleep(2);
  }
  check(status);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::last_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

int Database::changes() const { return sqlite3_changes(connection_.get()); }

sqlite3_stmt* Database::prepare(const char* sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  statements_.try_emplace(sql, statement, sqlite3_finalize);
  return statement;
}

void Database::check(int status) const {
  if (status != SQLITE_OK) throw Error(fmt::format("{}: {}", file_.string(), sqlite3_errmsg(connection_.get())));
}

}  // namespace muster
