#pragma once

// A project's CMakePresets.json and CMakeUserPresets.json, as cmake-presets(7) describes them.

#include <string>
#include <vector>

#include "base/file.h"
#include "model/plan/plan.h"

namespace muster::ctest {

/// Where the configure presets put their builds. Presets that cannot be read name none.
std::vector<fs::path> preset_build_folders(const fs::path& source);

/// Gives a suite the build folder, filters, variables and time limit of a test preset. Throws InputError.
void apply_test_preset(Suite& suite, const fs::path& source, const std::string& name);

}  // namespace muster::ctest
