#include "store/tables/test_figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

#include "store/tables/median.h"

namespace muster::test_figures {
namespace {

// Finding the slow tests means reading whole runs, so a large project gets only some from each end of its window.
constexpr std::int64_t results_read_at_each_end = 25'000;
constexpr std::size_t passes_compared = 5;
constexpr std::size_t fewest_passes_compared = 2;
constexpr double least_slowdown_factor = 1.5;
constexpr Seconds least_slowdown_s = 0.1;

struct WindowRun {
  RunId id = 0;
  std::int64_t tests = 0;
};

/// A project's latest runs that have their rows.
class Window {
 public:
  Window(Database& database, std::string project) : database_(database), project_(std::move(project)) {
    for (Database::Rows row = database.query("SELECT id, tests FROM runs WHERE project = ? AND is_load = 0 AND "
                                             "results_state = 'complete' ORDER BY id DESC LIMIT ?",
                                             project_, runs_in_window);
         row.next();) {
      runs_.push_back({row.integer(0), row.integer(1)});
    }
    std::ranges::reverse(runs_);
  }

  std::size_t size() const { return runs_.size(); }

  Figures figures_of(const std::string& test) const {
    Figures figures{project_};
    if (Database::Rows row = database_.query("SELECT source, name FROM tests WHERE id = ?", test); row.next())
      figures = {project_, row.text(0), row.text(1)};
    Database::Rows row = database_.query(fmt::format(R"(
SELECT count(DISTINCT run), count(DISTINCT run) FILTER (WHERE {0}), count(DISTINCT run) FILTER (WHERE {0} AND quarantined = 0),
       count(DISTINCT run) FILTER (WHERE outcome = 'flaky'), sum(r.duration_s), avg(r.duration_s), max(r.duration_s)
FROM {1} AND test = ?3 AND outcome NOT IN ('skipped', 'not_run') AND reused_from IS NULL)",
                                                     is_failed, rows_of_window),
                                         project_, oldest(), test);
    if (!row.next() || row.integer(0) == 0) return figures;
    return {project_,       figures.source, figures.name, row.integer(0), row.integer(1),
            row.integer(2), row.integer(3), row.real(4),  row.real(5),    row.real(6)};
  }

  std::vector<Figures> most_often(std::string_view condition, std::size_t most) const {
    Strings tests;
    // The first condition is that of the index `troubled_results`.
    for (Database::Rows row = database_.query(
             fmt::format("SELECT test FROM {} AND outcome IN ('flaky', 'failed', 'timed_out', 'crashed') AND {} "
                         "GROUP BY test ORDER BY count(DISTINCT run) DESC, test LIMIT ?3",
                         rows_of_window, condition),
             project_, oldest(), most);
         row.next();) {
      tests.push_back(row.text(0));
    }
    std::vector<Figures> found;
    for (const std::string& test : tests) found.push_back(figures_of(test));
    return found;
  }

  /// The oldest first.
  std::vector<RunId> sample() const {
    const auto enough = [](auto next, const auto& end) {
      std::size_t count = 0;
      for (std::int64_t results = 0; next != end && (results < results_read_at_each_end || count < passes_compared);
           ++next, ++count)
        results += next->tests;
      return count;
    };
    const std::size_t oldest_runs = enough(runs_.begin(), runs_.end());
    const std::size_t newest_runs = enough(runs_.rbegin(), runs_.rend());
    std::vector<RunId> chosen;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      if (index < oldest_runs || index + newest_runs >= runs_.size()) chosen.push_back(runs_[index].id);
    }
    return chosen;
  }

  static constexpr std::string_view is_failed = "outcome IN ('failed', 'timed_out', 'crashed')";

 private:
  // CROSS JOIN makes SQLite start from the runs, which is what the key of `results` is for.
  static constexpr std::string_view rows_of_window =
      "runs CROSS JOIN results r WHERE project = ?1 AND id >= ?2 AND results_state = 'complete' AND run = id";

  RunId oldest() const { return runs_.empty() ? 0 : runs_.front().id; }

  Database& database_;
  std::string project_;
  std::vector<WindowRun> runs_;  ///< The oldest first.
};

struct SampledTimes {
  Seconds total_s = 0;
  std::vector<Seconds> passes_s;  ///< One for each run, the oldest first.
};

using Sample = std::unordered_map<std::string, SampledTimes>;

Sample read_sample(Database& database, const Window& window) {
  Sample sample;
  for (const RunId run : window.sample()) {
    for (Database::Rows row =
             database.query("SELECT test, sum(duration_s), avg(duration_s) FILTER (WHERE outcome = "
                            "'passed') FROM results WHERE run = ? AND reused_from IS NULL GROUP BY test",
                            run);
         row.next();) {
      SampledTimes& times = sample[row.text(0)];
      times.total_s += row.real(1);
      if (!row.is_null(2)) times.passes_s.push_back(row.real(2));
    }
  }
  return sample;
}

std::vector<Figures> costliest(const Window& window, const Sample& sample, std::size_t most) {
  std::multimap<Seconds, const std::string*, std::greater<>> by_time;
  for (const auto& [test, times] : sample) by_time.emplace(times.total_s, &test);
  std::vector<Figures> found;
  for (const auto& [total_s, test] : by_time) {
    if (found.size() == most || total_s <= 0) break;
    found.push_back(window.figures_of(*test));
  }
  std::ranges::stable_sort(found, std::greater(), &Figures::total_s);
  return found;
}

std::vector<Slowdown> slowdowns(const Window& window, const Sample& sample, std::size_t most) {
  std::multimap<Seconds, std::pair<const std::string*, Slowdown>, std::greater<>> by_growth;
  for (const auto& [test, times] : sample) {
    const std::vector<Seconds>& passes = times.passes_s;
    const std::size_t count = std::min(passes_compared, passes.size() / 2);
    if (count < fewest_passes_compared) continue;
    const auto median = [](std::span<const Seconds> some) { return median_of({some.begin(), some.end()}).value_or(0); };
    const Seconds before_s = median(std::span(passes).first(count));
    const Seconds now_s = median(std::span(passes).last(count));
    if (now_s >= std::max(before_s * least_slowdown_factor, before_s + least_slowdown_s))
      by_growth.emplace(now_s - before_s, std::pair(&test, Slowdown{{}, before_s, now_s}));
  }
  std::vector<Slowdown> found;
  for (const auto& [growth_s, entry] : by_growth) {
    if (found.size() == most) break;
    found.push_back(entry.second);
    found.back().test = window.figures_of(*entry.first);
  }
  return found;
}

}  // namespace

Rankings rank(Database& database, const std::string& project, std::size_t most) {
  const Database::Transaction snapshot(database, Database::Access::snapshot);
  const Window window(database, project);
  const Sample sample = read_sample(database, window);
  return {window.size(), window.most_often(Window::is_failed, most), window.most_often("outcome = 'flaky'", most),
          costliest(window, sample, most), slowdowns(window, sample, most)};
}

std::vector<Figures> search(Database& database, const std::string& project, const Strings& words, std::size_t most) {
  std::string conditions;
  Strings patterns;
  for (const std::string& word : words) {
    conditions += fmt::format(" AND (source || ' ' || name) {} ? ESCAPE '!'",
                              database.dialect() == Dialect::sqlite ? "LIKE" : "ILIKE");
    patterns.push_back("%" + replace_all(replace_all(replace_all(word, "!", "!!"), "%", "!%"), "_", "!_") + "%");
  }
  std::vector<SqlValue> values{project};
  values.insert(values.end(), patterns.begin(), patterns.end());
  values.emplace_back(static_cast<std::int64_t>(most));
  std::vector<std::pair<std::string, std::string>> matches;
  for (Database::Rows row = database.query_with(
           fmt::format(
               "SELECT project, id FROM tests CROSS JOIN test_projects WHERE test = id AND ? IN ('', project){} "
               "ORDER BY name, source, project LIMIT ?",
               conditions),
           values);
       row.next();) {
    matches.emplace_back(row.text(0), row.text(1));
  }
  std::map<std::string, Window> windows;
  std::vector<Figures> found;
  found.reserve(matches.size());
  for (const auto& [owner, test] : matches)
    found.push_back(windows.try_emplace(owner, database, owner).first->second.figures_of(test));
  return found;
}

}  // namespace muster::test_figures
