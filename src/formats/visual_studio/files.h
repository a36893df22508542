#pragma once

// Each of these lays one of Visual Studio's files over a plan. They throw InputError, and add to the plan's notes
// whatever has no equivalent.

#include "formats/plan_file.h"

namespace muster::visual_studio {

/// A .testsettings or a .runsettings file, told apart by content.
void apply_settings(const fs::path& file, PlanFile& plan);

/// Adds to the plan's playlists.
void apply_playlist(const fs::path& file, PlanFile& plan);

/// Adds a suite.
void apply_ordered_test(const fs::path& file, PlanFile& plan);

Strings file_extensions();
bool has_known_extension(const fs::path& file);

/// Chooses among the above by the file's extension. Any other file is taken for settings.
void apply_file(const fs::path& file, PlanFile& plan);

}  // namespace muster::visual_studio
