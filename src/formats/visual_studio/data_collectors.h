#pragma once

#include <vector>

#include "core/collecting.h"
#include "formats/visual_studio/setting.h"

namespace muster::visual_studio {

/// Muster's counterparts of the enabled DataCollectors/DataCollector elements in `parent`.
std::vector<CollectorSettings> read_data_collectors(const Setting& parent, Post post);

}  // namespace muster::visual_studio
