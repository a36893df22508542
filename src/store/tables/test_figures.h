#pragma once

// What the result rows of a project's latest runs say of its tests.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/run/events.h"
#include "store/sql/database.h"

namespace muster::test_figures {

/// How many of a project's latest runs are looked at. It keeps every query's cost apart from the size of the store.
inline constexpr int runs_in_window = 200;

/// The runs count only those in which the test ran, so a skip is neither a pass nor a failure.
struct Figures {
  std::string project;
  std::string source;
  std::string name;
  std::int64_t runs = 0;
  std::int64_t failed_runs = 0;
  std::int64_t red_runs = 0;  ///< It failed and was not quarantined.
  std::int64_t flaky_runs = 0;
  Seconds total_s = 0;
  Seconds mean_s = 0;
  Seconds longest_s = 0;
};

/// The medians of its first and its latest few passes.
struct Slowdown {
  Figures test;
  Seconds before_s = 0;
  Seconds now_s = 0;
};

struct Rankings {
  std::size_t runs = 0;
  std::vector<Figures> failing;
  std::vector<Figures> flaky;
  std::vector<Figures> costly;
  std::vector<Slowdown> slower;
};

Rankings rank(Database& database, const std::string& project, std::size_t most);

/// The tests whose source and name hold all of `words`, in either case. An empty project stands for all.
std::vector<Figures> search(Database& database, const std::string& project, const Strings& words, std::size_t most);

}  // namespace muster::test_figures
