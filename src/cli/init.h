#pragma once

#include "base/error.h"

namespace muster::cli {

/// Writes a commented muster.toml for the project in the current folder. Throws InputError if there is one already.
ExitCode write_plan_file();

}  // namespace muster::cli
