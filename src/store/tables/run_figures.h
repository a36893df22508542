#pragma once

// The table `run_figures`, which sums up each run that has result rows, and what it says of a project or the lab.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "store/sql/database.h"
#include "store/tables/run_results.h"

namespace muster::run_figures {

/// How many of a run's tests have each outcome, in the order of `outcome_names`.
using Outcomes = std::array<std::int64_t, outcome_names.size()>;

void add(Database& database, RunId run, const RunResults& results);

/// Nothing until the run has its result rows.
std::optional<Outcomes> outcomes_of(Database& database, RunId run);

/// The runs of tests that were submitted in a day or a week, and have ended.
struct Period {
  Seconds from = 0;
  std::size_t runs = 0;
  std::size_t passed = 0;
  std::size_t cancelled = 0;
  std::optional<Seconds> median_duration_s;  ///< Of those that were not cancelled.
  std::optional<Seconds> median_queued_s;
  Seconds testing_s = 0;  ///< All their tests' time.
  Seconds saved_s = 0;    ///< What the tests that `--changed` reused had taken.
};

struct PeriodQuery {
  std::string project;  ///< Empty for all, and so is `branch`.
  std::string branch;
  Seconds from = 0;
  Seconds length_s = 0;
  std::size_t count = 0;
};

std::vector<Period> periods(Database& database, const PeriodQuery& query);

struct ProjectRuns {
  std::string name;
  std::int64_t runs = 0;
  RunId latest = 0;
};

/// The one with the latest run first.
std::vector<ProjectRuns> projects(Database& database, const std::string& only);

}  // namespace muster::run_figures
