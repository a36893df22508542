#include "store/migrations.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "store/sql/sqlite.h"

namespace muster {
namespace {

/// A store's version counts the steps that it has had. Released steps never change. They are written for SQLite, and
/// `in_postgresql` translates their types.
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
    R"(
ALTER TABLE events ADD COLUMN full_size INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN output_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN output_expired INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN repack_from INTEGER;
ALTER TABLE runs ADD COLUMN results_state TEXT NOT NULL DEFAULT 'pending';
UPDATE runs SET repack_from = 0;
CREATE INDEX runs_to_repack ON runs (id) WHERE repack_from IS NOT NULL;
CREATE INDEX runs_without_results ON runs (id) WHERE results_state = 'pending';
CREATE TABLE labels (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (run, name)
) WITHOUT ROWID;
CREATE INDEX runs_with_labels ON labels (name, value, run);
CREATE TABLE history_updates (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  project TEXT NOT NULL,
  source TEXT NOT NULL,
  configuration TEXT NOT NULL,
  added_at REAL NOT NULL,
  tests BLOB NOT NULL
);
CREATE INDEX history_updates_of_sources ON history_updates (source);
CREATE TABLE tests (
  id TEXT PRIMARY KEY,
  source TEXT NOT NULL,
  name TEXT NOT NULL,
  last_seen_at REAL NOT NULL
) WITHOUT ROWID;
-- A run's rows are neighbours, so adding a run appends. An index by test would have every run rewrite all its pages.
CREATE TABLE results (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  test TEXT NOT NULL,
  position INTEGER NOT NULL,
  configuration TEXT NOT NULL,
  outcome TEXT NOT NULL,
  quarantined INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  duration_s REAL NOT NULL,
  agent TEXT NOT NULL,
  ran_after TEXT,
  message TEXT NOT NULL,
  PRIMARY KEY (run, test, position)
) WITHOUT ROWID;
CREATE TABLE attempts (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  test TEXT NOT NULL,
  position INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  duration_s REAL NOT NULL,
  agent TEXT NOT NULL,
  ran_after TEXT,
  message TEXT NOT NULL,
  PRIMARY KEY (run, test, position, attempt)
) WITHOUT ROWID;
)",
    R"(
CREATE INDEX runs_of_projects ON runs (project, id);
CREATE INDEX troubled_results ON results (run, test, outcome) WHERE outcome IN ('flaky', 'failed', 'timed_out', 'crashed');
CREATE TABLE run_figures (
  run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  testing_s REAL NOT NULL,
  queued_s REAL,
  not_run INTEGER NOT NULL,
  skipped INTEGER NOT NULL,
  passed INTEGER NOT NULL,
  flaky INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  timed_out INTEGER NOT NULL,
  crashed INTEGER NOT NULL
);
CREATE TABLE test_projects (
  test TEXT NOT NULL REFERENCES tests ON DELETE CASCADE,
  project TEXT NOT NULL,
  PRIMARY KEY (test, project)
) WITHOUT ROWID;
CREATE TABLE quarantines (
  project TEXT NOT NULL,
  test TEXT NOT NULL,
  source TEXT NOT NULL,
  name TEXT NOT NULL,
  reason TEXT NOT NULL,
  last_day TEXT NOT NULL,
  author TEXT NOT NULL,
  created_at REAL NOT NULL,
  folder TEXT NOT NULL,
  PRIMARY KEY (project, test)
);
-- The indexer fills the first two in as it goes over these runs again.
UPDATE runs SET results_state = 'pending' WHERE results_state = 'complete';
)",
    R"(
-- What `--changed` compares. `ci_user` is empty for what a desk's run made.
CREATE TABLE reuse_records (
  project TEXT NOT NULL,
  record_key TEXT NOT NULL,
  ci_user TEXT NOT NULL,
  record_id TEXT NOT NULL,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  body BLOB NOT NULL,
  PRIMARY KEY (project, record_key, ci_user, record_id)
);
CREATE INDEX reuse_records_of_runs ON reuse_records (run);
ALTER TABLE results ADD COLUMN reused_from INTEGER;
ALTER TABLE run_figures ADD COLUMN saved_s REAL NOT NULL DEFAULT 0;
)",
};

/// What only PostgreSQL needs, after the step with the same number.
constexpr std::array<const char*, steps.size()> postgresql_additions{
    R"(
CREATE TABLE schema_version (version BIGINT NOT NULL);
INSERT INTO schema_version VALUES (0);
CREATE TABLE leader (epoch BIGINT PRIMARY KEY, expires_at TIMESTAMPTZ NOT NULL, authority TEXT NOT NULL);
INSERT INTO leader VALUES (0, now(), '');
CREATE TABLE controllers (address TEXT PRIMARY KEY, seen_at TIMESTAMPTZ NOT NULL);
-- A B-tree refuses a key of over 2,700 bytes.
ALTER TABLE history DROP CONSTRAINT history_pkey, REPLICA IDENTITY FULL;
CREATE INDEX history_of_sources ON history USING hash (source);
-- The default compression costs more time than all the rest of a commit.
ALTER TABLE events ALTER batch SET STORAGE EXTERNAL;
ALTER TABLE checkpoints ALTER batch SET STORAGE EXTERNAL;
ALTER TABLE history ALTER tests SET STORAGE EXTERNAL;
)",
    R"(
DROP INDEX history_updates_of_sources;
CREATE INDEX history_updates_of_sources ON history_updates USING hash (source);
ALTER TABLE history_updates ALTER tests SET STORAGE EXTERNAL;
)",
    nullptr,
};

std::string in_postgresql(std::string sql) {
  constexpr std::array<std::pair<const char*, const char*>, 7> translations{{
      {" AUTOINCREMENT", ""},
      {" WITHOUT ROWID", ""},
      {" INTEGER", " BIGINT"},
      {" id BIGINT PRIMARY KEY", " id BIGINT PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY"},
      {" REAL", " DOUBLE PRECISION"},
      {" BLOB", " BYTEA"},
      {" TEXT", " TEXT COLLATE \"C\""},
  }};
  for (const auto& [word, translation] : translations) sql = replace_all(std::move(sql), word, translation);
  return sql;
}

std::size_t checked_version(Database& database) {
  const bool is_sqlite = database.dialect() == Dialect::sqlite;
  if (!is_sqlite &&
      !database.query("SELECT 1 FROM pg_tables WHERE tablename = 'schema_version' AND schemaname = current_schema()")
           .next())
    return 0;
  Database::Rows row = database.query(is_sqlite ? "PRAGMA user_version" : "SELECT version FROM schema_version");
  const auto version = static_cast<std::size_t>(row.next() ? row.integer(0) : 0);
  if (version > steps.size()) {
    throw Error(fmt::format("{} was written by a newer Muster (format {}; this one reads up to {})", database.name(),
                            version, steps.size()),
                "upgrade Muster");
  }
  return version;
}

}  // namespace

void migrate(Database& database) {
  if (checked_version(database) == steps.size()) return;
  auto* sqlite = dynamic_cast<Sqlite*>(&database);
  if (sqlite != nullptr) sqlite->use_write_ahead_log();
  Database::Transaction transaction(database);
  if (sqlite == nullptr) database.run_script("SELECT pg_advisory_xact_lock(hashtext('muster migration'))");
  // Another program may have got here first.
  for (std::size_t step = checked_version(database); step < steps.size(); ++step) {
    database.run_script(sqlite != nullptr ? steps.at(step) : in_postgresql(steps.at(step)));
    if (sqlite == nullptr && postgresql_additions.at(step) != nullptr)
      database.run_script(postgresql_additions.at(step));
  }
  const char* assignment = sqlite != nullptr ? "PRAGMA user_version" : "UPDATE schema_version SET version";
  database.run_script(fmt::format("{} = {}", assignment, steps.size()));
  transaction.commit();
}

}  // namespace muster
