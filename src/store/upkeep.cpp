// The store's log of administrative actions, its retention and its copies.

#include "platform/files.h"
#include "store/copying.h"
#include "store/migrations.h"
#include "store/store.h"
#include "store/tables/event_table.h"

namespace muster {
namespace {

// A commit of results waits for at most this many.
constexpr int runs_removed_at_once = 10;

// After a restore, agents and clients may still speak of runs and leases that came after the backup.
constexpr int numbers_skipped = 100'000;

std::vector<RunId> run_ids_in(Database::Rows row) {
  std::vector<RunId> runs;
  while (row.next()) runs.push_back(row.integer(0));
  return runs;
}

std::vector<RunId> old_runs(Database& database, Seconds ended_before, std::size_t most_runs, Seconds spared_after) {
  return run_ids_in(
      database.query("SELECT id FROM runs WHERE ended_at < ?3 AND (ended_at < ?1 OR id <= "
                     "(SELECT id FROM runs WHERE purpose = 0 ORDER BY id DESC LIMIT 1 OFFSET ?2)) ORDER BY id LIMIT ?4",
                     ended_before, most_runs, spared_after, runs_removed_at_once));
}

std::vector<RunId> runs_with_excess_output(Database& database, std::uint64_t most_bytes, Seconds spared_after) {
  return run_ids_in(
      database.query("SELECT id FROM (SELECT id, ended_at, sum(output_bytes) OVER (ORDER BY id DESC) AS bytes "
                     "FROM runs WHERE output_bytes > 0) newer WHERE bytes > ? AND ended_at < ? ORDER BY id LIMIT ?",
                     most_bytes, spared_after, runs_removed_at_once));
}

}  // namespace

void Store::add_action(const ActionRecord& action) {
  const std::scoped_lock lock(mutex_);
  database_->run("INSERT INTO actions (done_at, actor, address, action) VALUES (?, ?, ?, ?)", action.done_at,
                 action.actor, action.address, action.action);
}

std::vector<ActionRecord> Store::actions(std::size_t most) {
  const auto reader = readers_.take();
  std::vector<ActionRecord> actions;
  for (Database::Rows row =
           reader->query("SELECT done_at, actor, address, action FROM actions ORDER BY id DESC LIMIT ?", most);
       row.next();) {
    actions.push_back({row.real(0), row.text(1), row.text(2), row.text(3)});
  }
  return actions;
}

std::optional<Seconds> Store::run_ended_at(RunId id) {
  const auto reader = readers_.take();
  Database::Rows row = reader->query("SELECT ended_at FROM runs WHERE id = ?", id);
  if (!row.next()) return std::nullopt;
  return row.is_null(0) ? never : row.real(0);
}

bool Store::remove_old_runs(Seconds ended_before, std::size_t most_runs, Seconds spared_after) {
  const std::vector<RunId> runs = old_runs(*readers_.take(), ended_before, most_runs, spared_after);
  const bool has_unused_tests = runs.empty() && result_tables::has_unused_tests(*readers_.take());
  const std::scoped_lock lock(mutex_);
  if (has_unused_tests) result_tables::remove_unused_tests(*database_);
  if (runs.empty()) return has_unused_tests;
  Database::Transaction transaction(*database_);
  for (const RunId run : runs) {
    if (result_tables::shrink(*database_, run)) break;
    database_->run("DELETE FROM runs WHERE id = ?", run);
  }
  transaction.commit();
  return true;
}

bool Store::trim_output(std::uint64_t most_bytes, Seconds spared_after) {
  if (repack_some_events()) return true;
  const std::vector<RunId> runs = runs_with_excess_output(*readers_.take(), most_bytes, spared_after);
  if (runs.empty()) return false;
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(*database_);
  for (const RunId run : runs)
    database_->run("UPDATE runs SET output_expired = 1, output_bytes = 0, repack_from = 0 WHERE id = ?", run);
  transaction.commit();
  return true;
}

bool Store::repack_some_events() {
  const std::optional<event_table::Repacked> page = event_table::repack_next_page(*readers_.take());
  if (!page) return false;
  const std::scoped_lock lock(mutex_);
  event_table::save(*database_, *page);
  return true;
}

void Store::copy_to(const fs::path& data_folder) {
  const fs::path file = data_folder / sqlite_file;
  platform::create_private_file(file, "");
  const std::scoped_lock lock(mutex_);
  if (database_->dialect() == Dialect::sqlite) database_->run("VACUUM INTO ?", file.string());
  Sqlite copy(file);
  copy.use_write_ahead_log();
  if (database_->dialect() == Dialect::postgresql) {
    migrate(copy);
    copy_store(*database_, copy);
  }
  copy.run("UPDATE settings SET value = value + ? WHERE name = 'epoch'", numbers_skipped);
  if (copy.run("UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'runs'", numbers_skipped) == 0)
    set_last_id(copy, "runs", numbers_skipped);
}

}  // namespace muster
