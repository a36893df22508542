#pragma once

// Which programs can work together. Additions need no new version: see codec.h and model/plan/features.h.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/messages.h"

namespace muster {

/// The versions of the protocol that a program speaks. Two programs use the newest that both do.
struct ProtocolRange {
  std::uint64_t oldest = 0;
  std::uint64_t newest = 0;
};

/// `newest` rises when an older program would misread a newer one's messages.
inline constexpr ProtocolRange own_protocols{2, 2};

/// How a request states `own_protocols`.
std::string protocol_query();

/// Why an agent or a client cannot work with a controller, and which of them to upgrade. Nothing if it can.
std::optional<std::string> protocol_mismatch(ProtocolRange caller, ProtocolRange controller);

/// Reports that keep a run of either kind from passing, after a message that may have been about it was skipped.
std::vector<Report> reports_of_skipped_message(RunId run, const std::string& reason);

}  // namespace muster
