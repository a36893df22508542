#pragma once

#include "runners/desk_tools.h"

namespace muster::command {

/// See runners/desk_tools.h. The tools are the programs on the PATH that the tests' commands start with.
void ask_for_tools(Suite& suite, Launcher& launcher);
DeskTools find_tools(const Suite& suite, Launcher& launcher, const StringMap& environment);

}  // namespace muster::command
