#pragma once

// Files that one unit writes and another takes in, though nothing in the suite says so.

#include <map>
#include <string>
#include <vector>

#include "reuse/running/unit.h"

namespace muster::reuse {

bool is_written(const Sighting& sighting);

/// Whether what another unit wrote to the file would have reached this one.
bool is_taken_in(const std::string& path, const Sighting& sighting, const Places& places);

/// The units that ran and took part in one, each with why it cannot be reused. That completes "it ...".
std::map<const Unit*, std::string> hand_overs_among(const std::vector<Unit>& units, const Places& places);

}  // namespace muster::reuse
