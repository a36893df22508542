#pragma once

// Files that one unit writes and another takes in, though nothing in the suite says so.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reuse/running/unit.h"

namespace muster::reuse {

/// The units that ran and took part in one, each with why it cannot be reused. That completes "it ...".
std::map<const Unit*, std::string> hand_overs_among(const std::vector<Unit>& units, const Places& places);

/// The project's files that were there before, and that the units which ran have replaced, added to or removed.
std::set<std::string> files_replaced_by(const std::vector<Unit>& units, const Places& places);

}  // namespace muster::reuse
