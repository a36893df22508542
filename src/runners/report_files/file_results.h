#pragma once

#include <optional>
#include <vector>

#include "formats/results.h"
#include "runners/runner.h"

namespace muster::report_files {

using Results = std::vector<ReportedResult>;

/// Reads a report, or a folder of them. Throws Error if there is none, or no test in it.
Results read_report(const fs::path& report, CountCheck check);

/// Adds what a guard has written to `supplement`, if anything: failures outside tests, and reasons for skips.
/// Throws Error if that cannot be read.
void add_supplement(Results& results, const fs::path& supplement);

/// Each file's results. Nothing unless the report ties each result to one of `files`, and some to each.
std::optional<std::vector<Results>> sort_by_file(const Results& results, const Strings& files);

/// A file's verdict: the worst of its tests'.
TestResult verdict_of(const Results& results);

/// Tells `batch` of each test in the file `index`.
void report_cases(const Results& results, Batch& batch, std::size_t index);

}  // namespace muster::report_files
