#include "store/tables/run_figures.h"

#include "store/tables/median.h"

namespace muster::run_figures {

void add(Database& database, RunId run, const RunResults& results) {
  const Tally tally = results.tally();
  std::vector<SqlValue> row{run, results.testing_s(), SqlValue()};
  if (const std::optional<Seconds> queued_s = results.queued_s()) row.back() = *queued_s;
  for (std::size_t index = 0; index < outcome_names.size(); ++index)
    row.emplace_back(static_cast<std::int64_t>(tally[static_cast<Outcome>(index)]));
  row.emplace_back(results.saved_s());
  database.change("INSERT INTO run_figures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row);
}

std::optional<Outcomes> outcomes_of(Database& database, RunId run) {
  Database::Rows row = database.query(
      "SELECT not_run, skipped, passed, flaky, failed, timed_out, crashed FROM run_figures WHERE run = ?", run);
  if (!row.next()) return std::nullopt;
  Outcomes outcomes{};
  for (std::size_t index = 0; index < outcomes.size(); ++index)
    outcomes.at(index) = row.integer(static_cast<int>(index));
  return outcomes;
}

std::vector<Period> periods(Database& database, const PeriodQuery& query) {
  std::vector<Period> found(query.count);
  std::vector<std::vector<Seconds>> durations(query.count);
  std::vector<std::vector<Seconds>> waits(query.count);
  for (Database::Rows row = database.query(R"(
SELECT created_at, exit_code, duration_s, queued_s, testing_s, saved_s FROM runs LEFT JOIN run_figures ON run = id
WHERE ?1 IN ('', project) AND created_at >= ?3 AND purpose = 0 AND is_load = 0 AND exit_code IS NOT NULL
  AND (?2 = '' OR id IN (SELECT run FROM labels WHERE name = 'branch' AND value = ?2)))",
                                           query.project, query.branch, query.from);
       row.next();) {
    const auto index = static_cast<std::size_t>((row.real(0) - query.from) / query.length_s);
    if (index >= query.count) continue;
    Period& period = found[index];
    const auto code = static_cast<ExitCode>(row.integer(1));
    ++period.runs;
    if (code == ExitCode::passed) ++period.passed;
    if (code == ExitCode::cancelled) ++period.cancelled;
    if (code != ExitCode::cancelled) durations[index].push_back(row.real(2));
    if (!row.is_null(3)) waits[index].push_back(row.real(3));
    if (!row.is_null(4)) period.testing_s += row.real(4);
    if (!row.is_null(5)) period.saved_s += row.real(5);
  }
  for (std::size_t index = 0; index < query.count; ++index) {
    found[index].from = query.from + (static_cast<double>(index) * query.length_s);
    found[index].median_duration_s = median_of(std::move(durations[index]));
    found[index].median_queued_s = median_of(std::move(waits[index]));
  }
  return found;
}

std::vector<ProjectRuns> projects(Database& database, const std::string& only) {
  std::vector<ProjectRuns> found;
  for (Database::Rows row = database.query("SELECT project, count(*), max(id) FROM runs WHERE purpose = 0 AND "
                                           "? IN ('', project) GROUP BY project ORDER BY 3 DESC",
                                           only);
       row.next();) {
    found.push_back({row.text(0), row.integer(1), row.integer(2)});
  }
  return found;
}

}  // namespace muster::run_figures
