#include "store/migrations.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"

namespace muster {
namespace {

/// A store's `user_version` counts the steps that it has had. Released steps never change.
/// BLOB columns hold the structs of src/protocol/wire.h.
constexpr std::array steps{
    R"(
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tokens (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  secret_hash TEXT NOT NULL UNIQUE,
  role INTEGER NOT NULL,
  name TEXT NOT NULL,
  project TEXT NOT NULL,
  created_at REAL NOT NULL,
  revoked INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE actions (
  id INTEGER PRIMARY KEY,
  done_at REAL NOT NULL,
  actor TEXT NOT NULL,
  address TEXT NOT NULL,
  action TEXT NOT NULL
);
CREATE TABLE agents (name TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  project TEXT NOT NULL,
  submitter TEXT NOT NULL,
  title TEXT NOT NULL,
  created_at REAL NOT NULL,
  exit_code INTEGER,
  duration_s REAL NOT NULL DEFAULT 0,
  tests INTEGER NOT NULL DEFAULT 0,
  settled INTEGER NOT NULL DEFAULT 0,
  failures INTEGER NOT NULL DEFAULT 0,
  is_load INTEGER NOT NULL,
  purpose INTEGER NOT NULL,
  owner TEXT NOT NULL,
  cancel_requested INTEGER NOT NULL DEFAULT 0,
  batches INTEGER NOT NULL DEFAULT 0,
  detached INTEGER NOT NULL,
  request_key TEXT UNIQUE,
  ended_at REAL
);
CREATE INDEX live_runs ON runs (owner) WHERE exit_code IS NULL;
CREATE INDEX listing_runs ON runs (created_at) WHERE purpose <> 0;
CREATE TABLE plans (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, plan BLOB NOT NULL);
CREATE TABLE events (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  position INTEGER NOT NULL,
  batch BLOB NOT NULL,
  PRIMARY KEY (run, position)
);
CREATE TABLE checkpoints (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  batch BLOB NOT NULL
);
CREATE INDEX checkpoints_of_runs ON checkpoints (run);
CREATE TABLE history (
  project TEXT NOT NULL,
  source TEXT NOT NULL,
  configuration TEXT NOT NULL,
  tests BLOB NOT NULL,
  PRIMARY KEY (project, source, configuration)
);
)",
};

std::size_t checked_version(Database& database) {
  Database::Rows row = database.query("PRAGMA user_version");
  row.next();
  const auto version = static_cast<std::size_t>(row.integer(0));
  if (version > steps.size()) {
    throw Error(fmt::format("{} was written by a newer Muster (format {}; this one reads up to {})",
                            database.file().string(), version, steps.size()),
                "upgrade Muster");
  }
  return version;
}

}  // namespace

void migrate(Database& database) {
  if (checked_version(database) == steps.size()) return;
  database.use_write_ahead_log();
  Database::Transaction transaction(database);
  // Another program may have got here first.
  for (std::size_t step = checked_version(database); step < steps.size(); ++step) database.run_script(steps.at(step));
  database.run_script(fmt::format("PRAGMA user_version = {}", steps.size()));
  transaction.commit();
}

}  // namespace muster
