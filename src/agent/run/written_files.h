#pragma once

#include <vector>

#include "base/file.h"
#include "base/time.h"

namespace muster {

/// The screenshots, traces and snapshots that frameworks have written below `folder` since a time, relative to it.
std::vector<fs::path> files_written_for_people(const fs::path& folder, Seconds unix_time);

}  // namespace muster
