#pragma once

// A Node.js project as the client sees it.

#include <vector>

#include "runners/framework.h"
#include "runners/javascript/tool.h"

namespace muster::javascript {

/// The keys of Suite::options that `prepare_suites` fills in.
inline constexpr const char* top_option = "top";  ///< The folder of the workspace, or else of the project.
inline constexpr const char* node_options_option = "node options";

/// Whether the folder's package.json, or a settings file in it, says that it has tests for the tool.
bool uses(const Tool& tool, const fs::path& folder);

/// As `uses`, where the installed version is too old for the runner. Then `uses` is false.
bool uses_old_version(const Tool& tool, const fs::path& folder);

/// Whether `target` is a file or subfolder of a project that uses the tool, and may hold its tests.
bool may_run_part(const Tool& tool, const fs::path& target);

/// Checks that the tool is installed, and runs what the test script runs before it. Returns a suite for each time that
/// the script runs the tool, with that command's arguments and variables.
std::vector<Suite> prepare_suites(const Tool& tool, const Suite& asked, const TargetOptions& options);

/// Whether the tool, run in `outer`, runs tests of the project in the subfolder `inner`.
bool covers(const Tool& tool, const fs::path& outer, const fs::path& inner);

void ship_package(const Suite& suite, Shipment& shipment);

}  // namespace muster::javascript
