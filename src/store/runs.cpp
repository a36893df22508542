// The store's record of runs. A run's events are its only account; the columns of `runs` summarise them for lists.

#include <algorithm>

#include "base/error.h"
#include "protocol/codec.h"
#include "store/store.h"

namespace muster {
namespace {

constexpr Seconds listings_kept_s = 3600;
constexpr std::size_t most_events_in_a_batch = 20'000;

RunRecord run_from(const Database::Rows& row) {
  RunRecord run{row.integer(0), row.text(1), row.text(2), row.text(3), row.real(4)};
  if (!row.is_null(5)) run.exit_code = static_cast<std::int32_t>(row.integer(5));
  run.duration_s = row.real(6);
  run.tests = static_cast<std::uint32_t>(row.integer(7));
  run.settled = static_cast<std::uint32_t>(row.integer(8));
  run.failures = static_cast<std::uint32_t>(row.integer(9));
  return run;
}

/// Lends some events to a batch, so that they are neither copied nor lost if the commit must be tried again.
struct Loan {
  Loan(std::vector<RunEvent>::iterator first, std::size_t count)
      : home(first),
        batch{{std::make_move_iterator(first), std::make_move_iterator(first + static_cast<std::ptrdiff_t>(count))}} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { std::ranges::move(batch.events, home); }

  std::vector<RunEvent>::iterator home;
  EventBatch batch;
};

}  // namespace

RunRecord Store::add_run(const Plan& plan, const std::string& user, const std::string& owner) {
  RunRecord run{.project = plan.project, .user = user, .title = plan.title, .created_at = unix_now()};
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(database_);
  database_.run("DELETE FROM runs WHERE purpose <> 0 AND exit_code IS NOT NULL AND created_at < ?",
                run.created_at - listings_kept_s);
  database_.run("INSERT INTO runs (project, submitter, title, created_at, purpose, owner) VALUES (?, ?, ?, ?, ?, ?)",
                run.project, user, run.title, run.created_at, static_cast<int>(plan.purpose), owner);
  run.id = database_.last_id();
  database_.run("INSERT INTO plans VALUES (?, ?)", run.id, Blob{encode(plan)});
  transaction.commit();
  return run;
}

std::optional<RunRecord> Store::run(RunId id) {
  const std::scoped_lock lock(mutex_);
  Database::Rows row = database_.query("SELECT * FROM runs WHERE id = ?", id);
  return row.next() ? std::optional(run_from(row)) : std::nullopt;
}

std::vector<RunRecord> Store::runs(const std::string& project, std::size_t most) {
  const std::scoped_lock lock(mutex_);
  std::vector<RunRecord> runs;
  for (Database::Rows row = database_.query(
           "SELECT * FROM runs WHERE purpose = 0 AND ?1 IN ('', project) ORDER BY id DESC LIMIT ?2", project, most);
       row.next();) {
    runs.push_back(run_from(row));
  }
  return runs;
}

Plan Store::plan(RunId id) {
  const std::scoped_lock lock(mutex_);
  Database::Rows row = database_.query("SELECT plan FROM plans WHERE run = ?", id);
  if (!row.next()) throw InputError("there is no run " + std::to_string(id));
  return decode<Plan>(row.text(0));
}

std::vector<LiveRunRecord> Store::live_runs() {
  const std::scoped_lock lock(mutex_);
  std::vector<LiveRunRecord> runs;
  for (Database::Rows row = database_.query("SELECT id, owner, cancel_requested FROM runs WHERE exit_code IS NULL");
       row.next();) {
    runs.push_back({row.integer(0), row.text(1), row.integer(2) != 0});
  }
  return runs;
}

void Store::request_cancel(RunId id) {
  const std::scoped_lock lock(mutex_);
  database_.run("UPDATE runs SET cancel_requested = 1 WHERE id = ?", id);
}

void Store::append(std::vector<RunUpdate>& updates) {
  const std::scoped_lock lock(mutex_);
  Database::Transaction transaction(database_);
  for (RunUpdate& update : updates) {
    for (std::size_t first = 0; first < update.events.size(); first += most_events_in_a_batch) {
      const Loan loan(update.events.begin() + static_cast<std::ptrdiff_t>(first),
                      std::min(most_events_in_a_batch, update.events.size() - first));
      append(update.run, loan.batch);
    }
    add_results(update.run, update.results);
  }
  transaction.commit();
}

void Store::append(RunId id, const EventBatch& batch) {
  std::size_t listed = 0;
  Tally tally;
  for (const RunEvent& event : batch.events) {
    if (const auto* tests = std::get_if<TestsListed>(&event)) listed += tests->tests.size();
    if (const auto* verdict = std::get_if<Verdict>(&event)) tally.add(verdict->outcome);
    if (const auto* ended = std::get_if<RunEnded>(&event)) {
      database_.run("UPDATE runs SET exit_code = ?, duration_s = ? WHERE id = ?", ended->exit_code, ended->duration_s,
                    id);
    }
  }
  database_.run("INSERT INTO events SELECT id, batches, ? FROM runs WHERE id = ?", Blob{encode(batch)}, id);
  database_.run(
      "UPDATE runs SET batches = batches + 1, tests = tests + ?, settled = settled + ?, failures = failures + ? "
      "WHERE id = ?",
      listed, tally.total(), tally.failures(), id);
}

void Store::add_results(RunId id, const std::vector<History>& results) {
  for (const History& latest : results) {
    History history{latest.source, latest.configuration};
    if (Database::Rows row = database_.query("SELECT history.tests FROM history JOIN runs USING (project) "
                                             "WHERE id = ? AND source = ? AND configuration = ?",
                                             id, latest.source, latest.configuration);
        row.next()) {
      history = decode<History>(row.text(0));
    }
    merge(history, latest, unix_now());
    database_.run(
        "INSERT INTO history SELECT project, ?1, ?2, ?3 FROM runs WHERE id = ?4 "
        "ON CONFLICT (project, source, configuration) DO UPDATE SET tests = ?3",
        latest.source, latest.configuration, Blob{encode(history)}, id);
  }
}

Strings Store::batches(RunId id, std::uint64_t first, std::size_t enough_bytes) {
  const std::scoped_lock lock(mutex_);
  Strings batches;
  std::size_t bytes = 0;
  for (Database::Rows row =
           database_.query("SELECT batch FROM events WHERE run = ? AND position >= ? ORDER BY position", id, first);
       bytes < enough_bytes && row.next();) {
    bytes += batches.emplace_back(row.text(0)).size();
  }
  return batches;
}

std::vector<History> Store::history(const std::string& project, const std::string& source) {
  const std::scoped_lock lock(mutex_);
  std::vector<History> found;
  for (Database::Rows row =
           database_.query("SELECT tests FROM history WHERE project = ? AND source = ?", project, source);
       row.next();) {
    found.push_back(decode<History>(row.text(0)));
  }
  return found;
}

void Store::for_each_history(const std::string& project, const std::function<void(const History&)>& visit) {
  const std::scoped_lock lock(mutex_);
  for (Database::Rows row = database_.query("SELECT tests FROM history WHERE ? IN ('', project)", project);
       row.next();) {
    visit(decode<History>(row.text(0)));
  }
}

}  // namespace muster
