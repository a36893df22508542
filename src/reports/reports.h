#pragma once

#include <ostream>
#include <string>

#include "base/file.h"
#include "reports/run_view.h"

namespace muster {

void write_json(const RunView& view, std::ostream& out);
void write_junit(const RunView& view, std::ostream& out);
void write_html(const RunView& view, std::ostream& out);
void write_trx(const RunView& view, std::ostream& out);

/// Throws InputError unless the file's extension names a format.
void check_report_name(const fs::path& file);
bool is_json_report(const fs::path& file);

/// Removes an old report, so that a run which never starts leaves no stale result. Throws InputError unless the file
/// can be written.
void clear_report(const fs::path& file);
void write_report(const RunView& view, const fs::path& file);

/// What reports that know no quarantine say of a test: a quarantined failure is a skip there, as it fails nothing.
Outcome outcome_for_ci(const TestView& test);

/// The errors, and a cancellation, which such reports must show as a failure of some test.
std::vector<Problem> errors_for_ci(const RunView& view);

}  // namespace muster
