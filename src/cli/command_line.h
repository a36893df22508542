#pragma once

#include "base/error.h"
#include "base/text.h"

namespace muster::cli {

/// Runs the command that `arguments` name, and prints any error. The first is the program.
ExitCode run_command_line(const Strings& arguments);

}  // namespace muster::cli
