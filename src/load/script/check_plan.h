#pragma once

#include "model/load/plan.h"

namespace muster::load {

/// Finds the mistakes that need no agent to find. Throws InputError.
void check_plan(const LoadPlan& plan);

}  // namespace muster::load
