#pragma once

// A plan's scripts and its collectors' steps, on their way from the client to an agent.

#include "files/path_map.h"
#include "files/shipping/shipment.h"
#include "model/plan/plan.h"

namespace muster::collectors {

/// Adds the deployment items, and each file that one of the plan's commands names.
void ship_plan_files(const Plan& plan, Shipment& shipment);

/// Gives a command this agent's paths.
Strings localise_command(Strings words, const PathMap& paths);

}  // namespace muster::collectors
