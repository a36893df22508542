// The store's record of runs. A run's events are its only account; the columns of `runs` summarise them for lists.

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "protocol/codec.h"
#include "store/store.h"
#include "store/tables/event_table.h"

namespace muster {
namespace {

constexpr std::size_t page_bytes = std::size_t{4} << 20;
constexpr Seconds listings_kept_s = 3600;
constexpr std::size_t most_events_in_a_batch = 20'000;

/// The columns are named, because PostgreSQL refuses a prepared `*` once a newer version has added one.
std::string select_runs(std::string_view conditions) {
  return "SELECT id, project, submitter, title, created_at, exit_code, duration_s, tests, settled, failures, is_load "
         "FROM runs WHERE " +
         std::string(conditions);
}

/// Only runs with 0 here are listed, indexed and kept.
int stored_purpose(const Plan& plan) {
  constexpr int experiment = -1;
  return plan.experiment ? experiment : static_cast<int>(plan.purpose);
}

RunRecord run_from(const Database::Rows& row) {
  RunRecord run{row.integer(0), row.text(1), row.text(2), row.text(3), row.real(4)};
  if (!row.is_null(5)) run.exit_code = static_cast<std::int32_t>(row.integer(5));
  run.duration_s = row.real(6);
  run.tests = static_cast<std::uint32_t>(row.integer(7));
  run.settled = static_cast<std::uint32_t>(row.integer(8));
  run.failures = static_cast<std::uint32_t>(row.integer(9));
  run.is_load = row.integer(10) != 0;
  return run;
}

std::vector<RunRecord> runs_in(Database& database, Database::Rows row) {
  std::vector<RunRecord> runs;
  while (row.next()) {
    RunRecord& run = runs.emplace_back(run_from(row));
    for (Database::Rows label = database.query("SELECT name, value FROM labels WHERE run = ?", run.id); label.next();)
      run.labels.emplace(label.text(0), label.text(1));
  }
  return runs;
}

/// Lends some items to a batch, so that they are neither copied nor lost if the commit must be tried again.
template <class Item, class Batch>
struct Loan {
  using Place = typename std::vector<Item>::iterator;

  Loan(Place first, std::size_t count)
      : home(first),
        batch{{std::make_move_iterator(first), std::make_move_iterator(first + static_cast<std::ptrdiff_t>(count))}} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    auto& [items] = batch;
    std::ranges::move(items, home);
  }

  Place home;
  Batch batch;
};

void append_batch(Database& database, RunId run, const EventBatch& batch) {
  for (const RunEvent& event : batch.events) {
    const auto* ended = std::get_if<RunEnded>(&event);
    if (ended == nullptr) continue;
    database.run("DELETE FROM checkpoints WHERE run = ?", run);
    database.run("UPDATE runs SET exit_code = ?, duration_s = ?, ended_at = ? WHERE id = ?", ended->exit_code,
                 ended->duration_s, unix_now(), run);
  }
  event_table::append(database, run, batch);
}

}  // namespace

std::optional<RunId> Store::add_run(const SubmitRequest& request, const std::string& user, const std::string& owner) {
  const Plan& plan = request.plan;
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(*database_);
  database_->run("DELETE FROM runs WHERE purpose <> 0 AND exit_code IS NOT NULL AND created_at < ?",
                 unix_now() - listings_kept_s);
  std::optional<RunId> id;
  if (Database::Rows added = database_->query(
          "INSERT INTO runs (project, submitter, title, created_at, is_load, purpose, owner, detached, request_key) "
          "VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULLIF(?, '')) ON CONFLICT DO NOTHING RETURNING id",
          plan.project, user, plan.title, unix_now(), plan.load != nullptr, stored_purpose(plan), owner, request.detach,
          request.key);
      added.next()) {
    id = added.integer(0);
  }
  if (!id) return std::nullopt;
  database_->run("INSERT INTO plans VALUES (?, ?)", *id, Blob{encode(plan)});
  for (const auto& [name, value] : request.labels)
    database_->run("INSERT INTO labels VALUES (?, ?, ?)", *id, name, value);
  transaction.commit();
  return id;
}

std::optional<RunId> Store::run_with_key(const std::string& key, const std::string& user) {
  const auto reader = readers_.take();
  Database::Rows row = reader->query("SELECT id FROM runs WHERE request_key = ? AND submitter = ?", key, user);
  return row.next() ? std::optional(row.integer(0)) : std::nullopt;
}

std::optional<RunRecord> Store::run(RunId id) {
  const auto reader = readers_.take();
  std::vector<RunRecord> found = runs_in(*reader, reader->query(select_runs("id = ?"), id));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<RunRecord> Store::runs(const RunQuery& query) {
  std::string conditions = "purpose = 0 AND ? IN ('', project) AND ? IN ('', submitter) AND id < ?";
  std::vector<SqlValue> values{query.project, query.user,
                               query.before > 0 ? query.before : std::numeric_limits<RunId>::max()};
  if (query.live_only) conditions += " AND id IN (SELECT id FROM runs WHERE exit_code IS NULL)";
  if (!query.exit_codes.empty()) {
    conditions += " AND exit_code IN (" + join(Strings(query.exit_codes.size(), "?"), ", ") + ")";
    for (const ExitCode code : query.exit_codes) values.emplace_back(static_cast<std::int64_t>(code));
  }
  if (query.created_from > 0) {
    conditions += " AND created_at >= ?";
    values.emplace_back(query.created_from);
  }
  if (query.created_before > 0) {
    conditions += " AND created_at < ?";
    values.emplace_back(query.created_before);
  }
  for (const auto& [name, value] : query.labels) {
    conditions += " AND id IN (SELECT run FROM labels WHERE name = ? AND value = ?)";
    values.insert(values.end(), {name, value});
  }
  values.emplace_back(static_cast<std::int64_t>(query.most));
  const auto reader = readers_.take();
  return runs_in(*reader, reader->query_with(select_runs(conditions + " ORDER BY id DESC LIMIT ?"), values));
}

Plan Store::plan(RunId id) {
  const auto reader = readers_.take();
  Database::Rows row = reader->query("SELECT plan FROM plans WHERE run = ?", id);
  if (!row.next()) throw InputError("there is no run " + std::to_string(id));
  return decode<Plan>(row.text(0));
}

std::vector<LiveRunRecord> Store::live_runs() {
  const auto reader = readers_.take();
  std::vector<LiveRunRecord> runs;
  for (Database::Rows row =
           reader->query("SELECT id, owner, cancel_requested, detached FROM runs WHERE exit_code IS NULL");
       row.next();) {
    runs.push_back({row.integer(0), row.text(1), row.integer(2) != 0, row.integer(3) != 0});
  }
  std::ranges::sort(runs, {}, &LiveRunRecord::id);
  return runs;
}

void Store::request_cancel(RunId id) {
  const std::scoped_lock lock(mutex_);
  database_->run("UPDATE runs SET cancel_requested = 1 WHERE id = ?", id);
}

void Store::append(std::vector<RunUpdate>& updates, const std::string& receipt) {
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(*database_);
  // If the commit in doubt is still under way, this waits for its outcome.
  if (!receipt.empty() && database_->run("INSERT INTO settings VALUES ('receipt', ?1) ON CONFLICT (name) DO UPDATE "
                                         "SET value = ?1 WHERE settings.value <> ?1",
                                         receipt) == 0) {
    return;
  }
  for (RunUpdate& update : updates) {
    for (auto next = update.checkpoints.begin(); next != update.checkpoints.end(); ++next) {
      const Loan<Checkpoint, CheckpointBatch> loan(next, 1);
      database_->run("INSERT INTO checkpoints (run, batch) VALUES (?, ?)", update.run, Blob{encode(loan.batch)});
    }
    for (std::size_t first = 0; first < update.events.size(); first += most_events_in_a_batch) {
      const Loan<RunEvent, EventBatch> loan(update.events.begin() + static_cast<std::ptrdiff_t>(first),
                                            std::min(most_events_in_a_batch, update.events.size() - first));
      append_batch(*database_, update.run, loan.batch);
    }
    if (!update.events.empty()) {
      database_->run("UPDATE runs SET tests = ?, settled = ?, failures = ? WHERE id = ?", update.totals.tests,
                     update.totals.settled, update.totals.failures, update.run);
    }
    for (const History& results : update.results) history_table::add(*database_, update.run, results);
  }
  transaction.commit();
}

Strings Store::batches(RunId id, std::uint64_t first, std::size_t enough_bytes) {
  return event_table::read(*readers_.take(), id, first, enough_bytes);
}

void Store::for_each_event(RunId id, const std::function<void(RunEvent)>& visit) {
  std::uint64_t position = 0;
  for (Strings page; !(page = batches(id, position, page_bytes)).empty(); position += page.size()) {
    for (const std::string& batch : page) {
      for (RunEvent& event : decode<EventBatch>(batch).events) visit(std::move(event));
    }
  }
}

std::vector<Checkpoint> Store::checkpoints(RunId id) {
  const auto reader = readers_.take();
  std::vector<Checkpoint> all;
  for (Database::Rows row = reader->query("SELECT batch FROM checkpoints WHERE run = ? ORDER BY id", id); row.next();) {
    for (Checkpoint& checkpoint : decode<CheckpointBatch>(row.text(0)).checkpoints)
      all.push_back(std::move(checkpoint));
  }
  return all;
}

std::vector<History> Store::history(const Plan& plan) { return history_table::read(*readers_.take(), plan); }

void Store::for_each_history(const std::string& project,
                             const std::function<void(const std::string& project, const History&)>& visit) {
  history_table::for_each(*readers_.take(), project, visit);
}

void Store::write(const std::function<void(Database&)>& change) {
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(*database_);
  change(*database_);
  transaction.commit();
}

}  // namespace muster
