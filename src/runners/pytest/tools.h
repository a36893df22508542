#pragma once

// The same Python on an agent as at the desk: its version, the virtual environment's packages and the project's own.

#include "runners/desk_tools.h"

namespace muster::pytest {

/// See runners/desk_tools.h.
void ask_for_tools(Suite& suite, const Plan& plan, Shipment& shipment, Launcher& launcher);
DeskTools find_tools(const Suite& suite, const PathMap& paths, Launcher& launcher, const StringMap& environment);

}  // namespace muster::pytest
