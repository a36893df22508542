#pragma once

#include "files/shipping/shipment.h"
#include "model/plan/plan.h"

namespace muster::client {

/// Adds the repositories that the plan's suites lie in, as git sees them.
void ship_repositories(const Plan& plan, Shipment& shipment);

}  // namespace muster::client
