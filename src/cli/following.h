#pragma once

#include <cstdint>
#include <string>

#include "cli/lab.h"
#include "reports/run_view.h"
#include "reports/terminal.h"

namespace muster::cli {

enum class Follow : std::uint8_t {
  stored,  ///< Read what has happened so far.
  watch,   ///< Wait for the end.
  own,     ///< Wait for the end; Ctrl-C cancels the run.
};

/// Reads a run's events into `view`, showing them on `terminal` if there is one.
void follow(Lab& lab, const std::string& run, Follow how, RunView& view, Terminal* terminal);

/// Downloads a run's artifacts, and notes in `view` where they went. Returns their folder, or nothing if there are
/// none.
std::optional<fs::path> save_artifacts(Lab& lab, RunView& view, const std::string& chosen_folder);

/// The same for a command whose exit code is not the run's. It throws Error for whatever could not be saved.
std::optional<fs::path> export_artifacts(Lab& lab, RunView& view, const std::string& chosen_folder);

Detail detail_of(const RunOptions& options);

/// Follows a run to its end on the terminal, then saves its artifacts and reports.
ExitCode present(Lab& lab, const std::string& run, Follow how, const RunOptions& options);

}  // namespace muster::cli
