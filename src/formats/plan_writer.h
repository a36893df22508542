#pragma once

#include <string>

#include "formats/plan_file.h"

namespace muster {

/// The text of a muster.toml in `folder` with all that Visual Studio's files can put in a plan.
std::string plan_file_text(const PlanFile& asked, const fs::path& folder);

}  // namespace muster
