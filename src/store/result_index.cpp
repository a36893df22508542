#include "store/result_index.h"

#include <algorithm>
#include <map>

#include "base/crypto.h"
#include "base/log.h"
#include "store/sqlite.h"

namespace muster {
namespace {

constexpr std::size_t most_runs_indexed = 5000;
constexpr std::size_t newest_runs_checked = 50;
constexpr int most_results_found = 500;

// A run's rows are neighbours, so adding a run appends, and a test costs one look-up in each run.
constexpr const char* index_schema = R"(
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, project TEXT NOT NULL, created_at REAL NOT NULL);
CREATE TABLE IF NOT EXISTS results (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  test_key INTEGER NOT NULL,
  position INTEGER NOT NULL,
  test INTEGER NOT NULL,
  outcome INTEGER NOT NULL,
  duration_s REAL NOT NULL,
  agent TEXT NOT NULL,
  configuration TEXT NOT NULL,
  predecessor TEXT NOT NULL,
  PRIMARY KEY (run, test_key, position)
) WITHOUT ROWID;
)";

std::unique_ptr<Database> open_index(const fs::path& folder) {
  auto database = std::make_unique<Sqlite>(folder / "results-1.cache");
  database->use_write_ahead_log();
  database->run_script(index_schema);
  return database;
}

std::int64_t key_of(const std::string& source, const std::string& name) {
  return std::stoll(sha256(source + '\n' + name).substr(0, 15), nullptr, 16);
}

/// A store restored from a backup gives old numbers to new runs, so the time counts too.
bool is_indexed(Database& index, const RunRecord& run) {
  return index.query("SELECT 1 FROM runs WHERE id = ? AND created_at = ?", run.id, run.created_at).next();
}

void index_run(Database& index, Store& store, const RunRecord& run) {
  struct Listed {
    std::int64_t key = 0;
    std::string name;
    std::string configuration;
  };
  std::vector<Listed> tests;
  std::map<std::pair<std::string, std::uint64_t>, std::string> last_in_process;
  std::int64_t position = 0;
  Database::Transaction transaction(index);
  index.run("DELETE FROM runs WHERE id = ?", run.id);
  index.run("INSERT INTO runs VALUES (?, ?, ?)", run.id, run.project, run.created_at);
  store.for_each_event(run.id, [&](const RunEvent& event) {
    if (const auto* listed = std::get_if<TestsListed>(&event)) {
      const std::string configuration = describe(listed->configuration);
      for (const ListedTest& test : listed->tests)
        tests.push_back({key_of(listed->source, test.name), test.name, configuration});
    } else if (const auto* ended = std::get_if<AttemptEnded>(&event)) {
      const Listed& test = tests.at(ended->test);
      const Attempt& attempt = ended->attempt;
      index.run("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", run.id, test.key, position++, ended->test,
                static_cast<int>(attempt.outcome), attempt.duration_s, attempt.agent, test.configuration,
                std::exchange(last_in_process[{attempt.agent, attempt.host}], test.name));
    }
  });
  transaction.commit();
}

}  // namespace

void ResultIndex::catch_up(const std::stop_token& stop) {
  Store store(location_);
  const std::unique_ptr<Database> index = open_index(folder());
  const std::vector<RunRecord> runs = store.runs({.most = most_runs_indexed});
  index->run("DELETE FROM runs WHERE id < ? OR id > ?", runs.empty() ? 0 : runs.back().id,
             runs.empty() ? 0 : runs.front().id);
  for (const RunRecord& run : runs) {
    if (stop.stop_requested()) return;
    if (run.exit_code && !is_indexed(*index, run)) index_run(*index, store, run);
  }
}

ResultIndex::Found ResultIndex::find(const std::string& project, const std::string& source, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (location_.database && !scratch_) scratch_.emplace();
  if (!database_) database_ = open_index(folder());
  const auto is_missing = [&](const RunRecord& run) { return run.exit_code && !is_indexed(*database_, run); };
  if (!working_ &&
      (!worker_.joinable() || std::ranges::any_of(reader_.runs({.most = newest_runs_checked}), is_missing))) {
    working_ = true;
    worker_ = std::jthread([this](const std::stop_token& stop) {
      try {
        catch_up(stop);
      } catch (const std::exception& error) {
        log_warning(std::string("cannot index results: ") + error.what());
      }
      working_ = false;
    });
  }
  Found found{.complete = !working_};
  for (Database::Rows row =
           database_->query("SELECT run, test, created_at, outcome, duration_s, agent, configuration, predecessor "
                            "FROM runs CROSS JOIN results ON run = id AND test_key = ? WHERE project = ? ORDER BY id "
                            "DESC, position DESC LIMIT ?",
                            key_of(source, name), project, most_results_found);
       row.next();) {
    found.results.push_back({row.integer(0), static_cast<TestId>(row.integer(1)), row.real(2),
                             static_cast<Outcome>(row.integer(3)), row.real(4), row.text(5), row.text(6), row.text(7)});
  }
  return found;
}

}  // namespace muster
