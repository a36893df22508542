#pragma once

#include <cstdint>
#include <string>

#include "runners/runner.h"

namespace muster {

/// Adds what Muster tells every host, whether an agent or a load run drives it.
inline void add_host_variables(Slot& slot, std::uint32_t attempt, const fs::path& artifacts) {
  slot.environment["MUSTER_SLOT"] = std::to_string(slot.index);
  slot.environment["MUSTER_ATTEMPT"] = std::to_string(attempt);
  slot.environment["MUSTER_ARTIFACTS"] = artifacts.string();
}

}  // namespace muster
