#pragma once

#include <cstdint>
#include <string>

#include "client/connection.h"
#include "client/options.h"
#include "reports/run_view.h"
#include "reports/terminal.h"

namespace muster::client {

class ArtifactDownloads;

enum class Follow : std::uint8_t {
  stored,  ///< Read what has happened so far.
  watch,   ///< Wait for the end.
  own,     ///< Wait for the end; Ctrl-C cancels the run.
};

/// Reads a run's events into `view`, showing them on `terminal` if there is one. False if it lost the controller.
bool follow(Connection& connection, const std::string& run, Follow how, RunView& view, Terminal* terminal,
            ArtifactDownloads* downloads = nullptr);

/// Follows a run to its end on the terminal, then saves its artifacts and reports.
ExitCode present(Connection& connection, const std::string& run, Follow how, const RunOptions& options);

/// Prints what went wrong in a run that is not shown on a terminal, such as a listing.
void print_problems(const RunView& view);

}  // namespace muster::client
