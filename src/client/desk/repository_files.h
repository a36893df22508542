#pragma once

#include "files/shipping/shipment.h"
#include "model/plan/plan.h"

namespace muster::client {

/// Adds the repositories that the plan's suites lie in, as git sees them.
void ship_repositories(const Plan& plan, Shipment& shipment);

/// The outermost folders that are shipped as a whole, and so stand in for an agent's own.
Strings shipped_folders(const Shipment& shipment);

}  // namespace muster::client
