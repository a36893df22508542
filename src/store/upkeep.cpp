// The store's log of administrative actions, its retention and its copies.

#include "platform/files.h"
#include "store/copying.h"
#include "store/migrations.h"
#include "store/store.h"

namespace muster {
namespace {

// A commit of results waits for at most this many.
constexpr int runs_removed_at_once = 10;

// After a restore, agents and clients may still speak of runs and leases that came after the backup.
constexpr int numbers_skipped = 100'000;

}  // namespace

void Store::add_action(const ActionRecord& action) {
  const std::scoped_lock lock(mutex_);
  database_->run("INSERT INTO actions (done_at, actor, address, action) VALUES (?, ?, ?, ?)", action.done_at,
                 action.actor, action.address, action.action);
}

std::vector<ActionRecord> Store::actions(std::size_t most) {
  const std::scoped_lock lock(mutex_);
  std::vector<ActionRecord> actions;
  for (Database::Rows row =
           database_->query("SELECT done_at, actor, address, action FROM actions ORDER BY id DESC LIMIT ?", most);
       row.next();) {
    actions.push_back({row.real(0), row.text(1), row.text(2), row.text(3)});
  }
  return actions;
}

std::optional<Seconds> Store::run_ended_at(RunId id) {
  const std::scoped_lock lock(mutex_);
  Database::Rows row = database_->query("SELECT ended_at FROM runs WHERE id = ?", id);
  if (!row.next()) return std::nullopt;
  return row.is_null(0) ? never : row.real(0);
}

bool Store::remove_old_runs(Seconds ended_before, std::size_t most_runs, Seconds spared_after) {
  const std::scoped_lock lock(mutex_);
  return database_->run(
             "DELETE FROM runs WHERE id IN (SELECT id FROM runs WHERE ended_at < ?3 AND (ended_at < ?1 OR id <= "
             "(SELECT id FROM runs WHERE purpose = 0 ORDER BY id DESC LIMIT 1 OFFSET ?2)) ORDER BY id LIMIT ?4)",
             ended_before, most_runs, spared_after, runs_removed_at_once) == runs_removed_at_once;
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
