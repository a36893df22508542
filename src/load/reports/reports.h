#pragma once

// The reports of a load run.

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "base/file.h"
#include "load/reports/view.h"
#include "reports/run_view.h"

namespace muster::load {

void write_json(const RunView& run, const View& view, std::ostream& out);
void write_junit(const RunView& run, const View& view, std::ostream& out);
void write_html(const RunView& run, const View& view, std::ostream& out);
void write_csv(const RunView& run, const View& view, std::ostream& out);

/// Both throw InputError for a name that is none of the four.
void check_report_name(const fs::path& file);
void write_report(const RunView& run, const View& view, const fs::path& file);

/// From a JSON report. Throws InputError.
Baseline read_baseline(const fs::path& file);

/// Text in rows and columns. The first row is the heading.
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

/// The request, the response and the variables.
Strings lines_of(const ErrorSample& sample);

}  // namespace muster::load
