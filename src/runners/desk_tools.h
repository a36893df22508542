#pragma once

// Getting a suite the same tools on an agent as it has at the desk.

#include "files/shipping/shipment.h"
#include "runners/runner.h"

namespace muster {

/// On the client, once the suite's files are in `shipment`: notes in the suite which tools it would use here, and adds
/// those that can travel.
void ask_for_desk_tools(Suite& suite, const Plan& plan, Shipment& shipment, Launcher& launcher);

/// On an agent, before the suite's first host: returns the variables that lead to those tools. Throws Error if this
/// agent lacks one.
StringMap find_desk_tools(const Suite& localised, const PathMap& paths, const Slot& slot);

}  // namespace muster
