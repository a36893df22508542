#pragma once

// The reports of a load run. Each takes a RunView that has a `load`.

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "base/file.h"
#include "reports/load/view.h"
#include "reports/run_view.h"
#include "reports/screen.h"

namespace muster::load {

void write_json(const RunView& run, std::ostream& out);
void write_junit(const RunView& run, std::ostream& out);
void write_html(const RunView& run, std::ostream& out);

/// Both throw InputError for a name that is none of the three.
void check_report_name(const fs::path& file);
void write_report(const RunView& run, const fs::path& file);

/// From a JSON report. Throws InputError.
Baseline read_baseline(const fs::path& file);

void show_progress(const RunView& run, const std::optional<Progress>& progress, Screen& screen);
void show_summary(const RunView& run, Screen& screen);

/// Text in rows and columns, for the terminal and the page alike. The first row is the heading.
struct Grid {
  std::string title;
  std::size_t text_columns = 1;  ///< The rest are numbers.
  std::vector<Strings> rows;
};

/// Those that have something to say.
std::vector<Grid> grids_of(const View& view);

/// "5,000 requests in 5.0s, 1,000/s; 0 errors; p95 12ms".
std::string headline(const View& view);
std::string describe(const Gap& gap);

}  // namespace muster::load
