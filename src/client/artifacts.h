#pragma once

#include <optional>
#include <string>

#include "client/connection.h"
#include "client/desk/artifact_downloads.h"
#include "reports/run_view.h"

namespace muster::client {

/// Ends the downloads of a run's artifacts, and merges the coverage among them. Returns their folder, or nothing if
/// there are none.
std::optional<fs::path> save_artifacts(ArtifactDownloads& downloads, RunView& view);

/// The same for a command whose exit code is not the run's. It throws Error for whatever could not be saved.
std::optional<fs::path> export_artifacts(Connection& connection, RunView& view, const std::string& chosen_folder);

/// Lists the artifacts in `view` without downloading them, for a run that is only shown.
void name_artifacts(const Connection& connection, RunView& view);

/// Writes a run's reports. An HTML one gets the artifacts that have not been saved, if the controller still has them.
void write_reports(Connection& connection, RunView& view, const Strings& reports);

/// Whoever asked for the files must not take a run without them for a success.
void add_missing_output(RunView& view, std::string message);

}  // namespace muster::client
