#pragma once

#include <optional>
#include <string>

#include "client/connection.h"
#include "reports/run_view.h"

namespace muster::client {

/// Downloads a run's artifacts, and notes in `view` where they went. Returns their folder, or nothing if there are
/// none.
std::optional<fs::path> save_artifacts(Connection& connection, RunView& view, const std::string& chosen_folder);

/// The same for a command whose exit code is not the run's. It throws Error for whatever could not be saved.
std::optional<fs::path> export_artifacts(Connection& connection, RunView& view, const std::string& chosen_folder);

/// Lists the artifacts in `view` without downloading them, for a run that is only shown.
void name_artifacts(const Connection& connection, RunView& view);

/// Writes a run's reports. An HTML one gets the artifacts that have not been saved, if the controller still has them.
void write_reports(Connection& connection, RunView& view, const Strings& reports);

/// Whoever asked for the files must not take a run without them for a success.
void add_missing_output(RunView& view, std::string message);

}  // namespace muster::client
