#include "store/tables/result_tables.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <limits>
#include <thread>

#include "base/log.h"
#include "protocol/codec.h"
#include "store/sql/bulk_insert.h"
#include "store/tables/event_table.h"
#include "store/tables/run_figures.h"
#include "store/tables/run_results.h"

namespace muster::result_tables {
namespace {

constexpr std::size_t results_in_a_transaction = 2000;
constexpr int results_removed_at_once = 10'000;
constexpr std::size_t event_bytes_read_at_once = std::size_t{1} << 20;
constexpr int most_attempts_found = 500;
constexpr Seconds longest_pause_s = 0.1;

// `tests.last_seen_at` is rounded up to this, so that a test's row is rewritten once a day and not by every run.
constexpr Seconds last_seen_precision_s = 24 * 3600;

SqlValue whole_number(std::integral auto number) { return static_cast<std::int64_t>(number); }

/// Nothing if it was stopped.
std::optional<RunResults> read_results(Database& database, const PendingRun& run, const std::stop_token& stop) {
  RunResults results;
  if (run.tests == 0) return results;
  for (std::uint64_t position = 0; !stop.stop_requested();) {
    const Strings page = event_table::read(database, run.id, position, event_bytes_read_at_once);
    if (page.empty()) return results;
    for (const std::string& batch : page) {
      for (RunEvent& event : decode<EventBatch>(batch).events) results.apply(std::move(event));
    }
    position += page.size();
  }
  return std::nullopt;
}

void insert_rows(Database& database, const PendingRun& run, const RunResults& all,
                 std::span<const RunResults::Test* const> chosen) {
  BulkInsert tests(database, "tests",
                   "ON CONFLICT (id) DO UPDATE SET last_seen_at = excluded.last_seen_at "
                   "WHERE tests.last_seen_at < excluded.last_seen_at");
  BulkInsert results(database, "results", "ON CONFLICT DO NOTHING");
  BulkInsert attempts(database, "attempts", "ON CONFLICT DO NOTHING");
  const Seconds seen_at = std::ceil(run.created_at / last_seen_precision_s) * last_seen_precision_s;
  const auto ran_after = [&](const RunResults::AttemptRow& attempt) {
    return attempt.after ? SqlValue(all[*attempt.after].id()) : SqlValue();
  };
  Strings ids;
  for (const RunResults::Test* next : chosen) {
    const RunResults::Test& test = *next;
    const TestId position = test.position;
    if (ids.empty() || ids.back() != test.id())
      tests.add(std::array<SqlValue, 4>{ids.emplace_back(test.id()), test.source, test.name, seen_at});
    const RunResults::AttemptRow never_run;
    const RunResults::AttemptRow& last = test.attempts.empty() ? never_run : test.attempts.back();
    const bool is_reused = test.reused_from != 0;
    results.add(std::array<SqlValue, 12>{
        run.id, test.id(), whole_number(position), test.configuration, name_of(test.outcome),
        whole_number(test.quarantined), whole_number(is_reused ? 0 : test.attempts.size()), last.duration_s, last.agent,
        ran_after(last), test.message(), is_reused ? SqlValue(test.reused_from) : SqlValue()});
    if (test.attempts.size() < 2) continue;
    std::int64_t number = 0;
    for (const RunResults::AttemptRow& attempt : test.attempts) {
      attempts.add(std::array<SqlValue, 9>{run.id, test.id(), whole_number(position), ++number,
                                           name_of(attempt.outcome), attempt.duration_s, attempt.agent,
                                           ran_after(attempt), attempt.message});
    }
  }
  tests.flush();
  results.flush();
  attempts.flush();
  BulkInsert projects(database, "test_projects", "ON CONFLICT DO NOTHING");
  for (const std::string& id : ids) projects.add(std::array<SqlValue, 2>{id, run.project});
  projects.flush();
}

/// False if the run has been removed meanwhile, or another program has filled it in.
bool set_state(Database& database, RunId run, std::string_view state) {
  return database.run("UPDATE runs SET results_state = ? WHERE id = ? AND results_state = 'pending'", state, run) > 0;
}

void write_results(Database& database, const PendingRun& run, const RunResults& results, const std::stop_token& stop) {
  // In the order of the tables' keys, each page is written once.
  const std::vector<const RunResults::Test*> order = results.in_order_of_ids();
  for (std::span<const RunResults::Test* const> left = order; !stop.stop_requested();) {
    const Seconds started_at = steady_now();
    const std::size_t count = std::min(left.size(), results_in_a_transaction);
    const bool is_last = count == left.size();
    Database::Transaction transaction(database);
    if (!set_state(database, run.id, is_last ? "complete" : "pending")) return;
    insert_rows(database, run, results, left.first(count));
    if (is_last) run_figures::add(database, run.id, results);
    transaction.commit();
    if (is_last) return;
    left = left.subspan(count);
    let_others_write(database, started_at);
  }
}

constexpr std::string_view unused_tests = "FROM tests WHERE last_seen_at < (SELECT min(created_at) FROM runs)";

}  // namespace

std::optional<PendingRun> newest_pending(Database& database, std::size_t most_tests) {
  Database::Rows row = database.query(
      "SELECT id, created_at, tests, project FROM runs WHERE results_state = 'pending' AND purpose = 0 AND "
      "exit_code IS NOT NULL AND tests <= ? ORDER BY id DESC LIMIT 1",
      std::min<std::uint64_t>(most_tests, std::numeric_limits<std::int64_t>::max()));
  if (!row.next()) return std::nullopt;
  return PendingRun{row.integer(0), row.real(1), static_cast<std::size_t>(row.integer(2)), row.text(3)};
}

bool has_pending(Database& database) {
  return newest_pending(database, std::numeric_limits<std::size_t>::max()).has_value();
}

void fill(Database& database, const PendingRun& run, const std::stop_token& stop) {
  std::optional<RunResults> results;
  try {
    results = read_results(database, run, stop);
  } catch (const InputError& damage) {
    log_warning(fmt::format("run {} gets no rows in the table `results`: {}", run.id, damage.what()));
    set_state(database, run.id, "unreadable");
  }
  if (results) write_results(database, run, *results, stop);
}

void let_others_write(const Database& database, Seconds busy_since) {
  if (database.dialect() != Dialect::sqlite) return;
  std::this_thread::sleep_for(std::chrono::duration<Seconds>(std::min(steady_now() - busy_since, longest_pause_s)));
}

bool shrink(Database& database, RunId run) {
  if (database.run("DELETE FROM results WHERE run = ?1 AND test <= "
                   "(SELECT test FROM results WHERE run = ?1 ORDER BY test LIMIT 1 OFFSET ?2)",
                   run, results_removed_at_once) == 0) {
    return false;
  }
  database.run("UPDATE runs SET results_state = 'expired' WHERE id = ?", run);
  return true;
}

bool has_unused_tests(Database& database) {
  return database.query(fmt::format("SELECT 1 {} LIMIT 1", unused_tests)).next();
}

void remove_unused_tests(Database& database) {
  database.run(fmt::format("DELETE FROM tests WHERE id IN (SELECT id {} LIMIT ?)", unused_tests),
               results_removed_at_once);
}

PastAttempts attempts_of(Database& database, const std::string& project, const std::string& stable_id) {
  PastAttempts found{.complete = !has_pending(database)};
  // CROSS JOIN makes SQLite look the test up in each run, which is what the key of `results` is for.
  for (Database::Rows row = database.query(R"(
SELECT r.run, r.position, runs.created_at, coalesce(a.outcome, r.outcome), coalesce(a.duration_s, r.duration_s),
       coalesce(a.agent, r.agent), r.configuration,
       (SELECT name FROM tests WHERE id = CASE WHEN a.attempt IS NULL THEN r.ran_after ELSE a.ran_after END)
FROM runs CROSS JOIN results r LEFT JOIN attempts a ON a.run = r.run AND a.test = r.test AND a.position = r.position
WHERE runs.project = ? AND r.run = runs.id AND r.test = ? AND r.attempts > 0
ORDER BY runs.id DESC, r.position DESC, a.attempt DESC LIMIT ?)",
                                           project, stable_id, most_attempts_found);
       row.next();) {
    found.attempts.push_back({row.integer(0), static_cast<TestId>(row.integer(1)), row.real(2), row.text(3),
                              row.real(4), row.text(5), row.text(6), row.text(7)});
  }
  return found;
}

}  // namespace muster::result_tables
