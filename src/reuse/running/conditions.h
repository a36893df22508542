#pragma once

#include "model/plan/plan.h"
#include "reuse/places.h"
#include "reuse/records/record.h"

namespace muster::reuse {

/// The machine, and the variables, arguments and settings that all of a suite's tests are given.
Conditions conditions_of(const Suite& suite, const StringMap& environment, const Places& places,
                         const std::string& hashing_key);

}  // namespace muster::reuse
