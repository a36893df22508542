#pragma once

// How `dotnet test` starts a project when global.json chooses Microsoft.Testing.Platform.

#include <string>

#include "base/file.h"
#include "base/text.h"

namespace muster::dotnet {

/// Whether the nearest global.json at or above `folder` makes that choice.
bool chooses_testing_platform(const fs::path& folder);

struct LaunchProfile {
  std::string command_line;
  StringMap environment;
};

/// The default profile of a project's launchSettings.json. Throws InputError if that cannot be read.
LaunchProfile launch_profile_of(const fs::path& project);

}  // namespace muster::dotnet
