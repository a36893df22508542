// The store's record of runs. A run's events are its only account; the columns of `runs` summarise them for lists.

#include <algorithm>
#include <limits>
#include <set>

#include "base/error.h"
#include "protocol/codec.h"
#include "store/store.h"

namespace muster {
namespace {

constexpr std::size_t page_bytes = std::size_t{4} << 20;
constexpr Seconds listings_kept_s = 3600;
constexpr std::size_t most_events_in_a_batch = 20'000;
constexpr int most_batches_in_a_page = 4096;

/// The columns are named, because PostgreSQL refuses a prepared `*` once a newer version has added one.
std::string select_runs(std::string_view conditions) {
  return "SELECT id, project, submitter, title, created_at, exit_code, duration_s, tests, settled, failures, is_load "
         "FROM runs WHERE " +
         std::string(conditions);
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
          plan.project, user, plan.title, unix_now(), plan.load != nullptr, static_cast<int>(plan.purpose), owner,
          request.detach, request.key);
      added.next()) {
    id = added.integer(0);
  }
  if (!id) return std::nullopt;
  database_->run("INSERT INTO plans VALUES (?, ?)", *id, Blob{encode(plan)});
  transaction.commit();
  return id;
}

std::optional<RunId> Store::run_with_key(const std::string& key, const std::string& user) {
  const std::scoped_lock lock(mutex_);
  Database::Rows row = database_->query("SELECT id FROM runs WHERE request_key = ? AND submitter = ?", key, user);
  return row.next() ? std::optional(row.integer(0)) : std::nullopt;
}

std::optional<RunRecord> Store::run(RunId id) {
  const std::scoped_lock lock(mutex_);
  Database::Rows row = database_->query(select_runs("id = ?"), id);
  return row.next() ? std::optional(run_from(row)) : std::nullopt;
}

std::vector<RunRecord> Store::runs(const RunQuery& query) {
  const std::string sql =
      select_runs(std::string(query.live_only ? "id IN (SELECT id FROM runs WHERE exit_code IS NULL) AND " : "") +
                  "purpose = 0 AND ? IN ('', project) AND ? IN ('', submitter) AND id < ? ORDER BY id DESC LIMIT ?");
  const RunId before = query.before > 0 ? query.before : std::numeric_limits<RunId>::max();
  const std::scoped_lock lock(mutex_);
  std::vector<RunRecord> runs;
  for (Database::Rows row = database_->query(sql, query.project, query.user, before, query.most); row.next();)
    runs.push_back(run_from(row));
  return runs;
}

Plan Store::plan(RunId id) {
  const std::scoped_lock lock(mutex_);
  Database::Rows row = database_->query("SELECT plan FROM plans WHERE run = ?", id);
  if (!row.next()) throw InputError("there is no run " + std::to_string(id));
  return decode<Plan>(row.text(0));
}

std::vector<LiveRunRecord> Store::live_runs() {
  const std::scoped_lock lock(mutex_);
  std::vector<LiveRunRecord> runs;
  for (Database::Rows row =
           database_->query("SELECT id, owner, cancel_requested, detached FROM runs WHERE exit_code IS NULL");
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
      append(update.run, loan.batch);
    }
    if (!update.events.empty()) {
      database_->run("UPDATE runs SET tests = ?, settled = ?, failures = ? WHERE id = ?", update.totals.tests,
                     update.totals.settled, update.totals.failures, update.run);
    }
    add_results(update.run, update.results);
  }
  transaction.commit();
}

void Store::append(RunId id, const EventBatch& batch) {
  for (const RunEvent& event : batch.events) {
    if (const auto* ended = std::get_if<RunEnded>(&event)) {
      database_->run("DELETE FROM checkpoints WHERE run = ?", id);
      database_->run("UPDATE runs SET exit_code = ?, duration_s = ?, ended_at = ? WHERE id = ?", ended->exit_code,
                     ended->duration_s, unix_now(), id);
    }
  }
  database_->run("INSERT INTO events SELECT id, batches, ? FROM runs WHERE id = ?", Blob{encode(batch)}, id);
  database_->run("UPDATE runs SET batches = batches + 1 WHERE id = ?", id);
}

void Store::add_results(RunId id, const std::vector<History>& results) {
  for (const History& latest : results) {
    History history{latest.source, latest.configuration};
    bool is_known = false;
    if (Database::Rows row = database_->query("SELECT history.tests FROM history JOIN runs USING (project) "
                                              "WHERE id = ? AND source = ? AND configuration = ?",
                                              id, latest.source, latest.configuration);
        row.next()) {
      history = decode<History>(row.text(0));
      is_known = true;
    }
    if (!is_known) {
      Database::Rows row =
          database_->query("SELECT tests FROM history WHERE project = ? AND source = ? AND configuration = ?",
                           std::string(default_project), latest.source, latest.configuration);
      if (row.next()) history = decode<History>(row.text(0));
    }
    merge(history, latest, unix_now());
    database_->run(is_known ? "UPDATE history SET tests = ?3 WHERE source = ?1 AND configuration = ?2 "
                              "AND project = (SELECT project FROM runs WHERE id = ?4)"
                            : "INSERT INTO history SELECT project, ?1, ?2, ?3 FROM runs WHERE id = ?4",
                   latest.source, latest.configuration, Blob{encode(history)}, id);
  }
}

Strings Store::batches(RunId id, std::uint64_t first, std::size_t enough_bytes) {
  const std::scoped_lock lock(mutex_);
  // PostgreSQL sends all that a query selects, so the sizes come first.
  std::uint64_t end = first;
  std::size_t bytes = 0;
  for (Database::Rows row = database_->query("SELECT length(batch) FROM events WHERE run = ?1 AND position >= ?2 AND "
                                             "position < ?2 + ?3 ORDER BY position",
                                             id, first, most_batches_in_a_page);
       bytes < enough_bytes && row.next(); ++end) {
    bytes += static_cast<std::size_t>(row.integer(0));
  }
  Strings batches;
  if (end == first) return batches;
  for (Database::Rows row = database_->query(
           "SELECT batch FROM events WHERE run = ? AND position >= ? AND position < ? ORDER BY position", id, first,
           end);
       row.next();) {
    batches.push_back(row.text(0));
  }
  return batches;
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
  const std::scoped_lock lock(mutex_);
  std::vector<Checkpoint> all;
  for (Database::Rows row = database_->query("SELECT batch FROM checkpoints WHERE run = ? ORDER BY id", id);
       row.next();) {
    for (Checkpoint& checkpoint : decode<CheckpointBatch>(row.text(0)).checkpoints)
      all.push_back(std::move(checkpoint));
  }
  return all;
}

std::vector<History> Store::history(const Plan& plan) {
  std::set<std::string> sources;
  for (const Suite& suite : plan.suites) sources.insert(suite.name);
  const std::scoped_lock lock(mutex_);
  std::vector<History> found;
  for (const std::string& source : sources) {
    for (Database::Rows row = database_->query(
             "SELECT tests FROM history WHERE source = ?2 AND (project = ?1 OR (project = ?3 AND configuration NOT IN "
             "(SELECT configuration FROM history WHERE project = ?1 AND source = ?2)))",
             plan.project, source, std::string(default_project));
         row.next();) {
      found.push_back(decode<History>(row.text(0)));
    }
  }
  return found;
}

void Store::for_each_history(const std::string& project,
                             const std::function<void(const std::string& project, const History&)>& visit) {
  const std::scoped_lock lock(mutex_);
  for (Database::Rows row = database_->scan("SELECT project, tests FROM history WHERE ? IN ('', project)", project);
       row.next();) {
    visit(row.text(0), decode<History>(row.text(1)));
  }
}

}  // namespace muster
