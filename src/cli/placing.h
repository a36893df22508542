#pragma once

#include "cli/options.h"
#include "cli/planning.h"

namespace muster::cli {

/// `options`, made remote if the project's plan asks for that. The controller is always the token's own.
RunOptions placed(const Project& project, RunOptions options);

}  // namespace muster::cli
