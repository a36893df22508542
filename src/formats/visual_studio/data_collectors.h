#pragma once

#include <vector>

#include "formats/collector_settings.h"
#include "formats/visual_studio/setting.h"

namespace muster::visual_studio {

/// Muster's counterparts of the enabled DataCollectors/DataCollector elements in `parent`.
std::vector<CollectorSettings> read_data_collectors(const Setting& parent, MachineUse use);

/// The time after which an enabled Blame collector fails a test, if it is that and has one.
std::optional<Seconds> hang_limit_of(const Setting& collector);

/// The one collector of Visual Studio's that changes what tests meet, if it is enabled.
bool emulates_network(const Setting& collector);
/// Whether it is Test Impact, which `--changed` succeeds.
bool analyses_test_impact(const Setting& collector);

/// As VSTest writes it: "90m", "1.5hours", or milliseconds with no unit. Throws InputError.
Seconds parse_hang_limit(const std::string& written);

/// Whether it is one of Microsoft's or Muster's, by its friendly name or its URI.
bool is_known_collector(const std::string& name_or_uri);

}  // namespace muster::visual_studio
