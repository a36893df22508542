#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reports/run_view.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

struct PredictedSize {
  std::uint32_t count = 0;
  Seconds duration_s = 0;
};

/// What an ended run would take with other numbers of agents, or for a local run of slots.
struct Prediction {
  std::uint32_t used = 0;
  std::vector<PredictedSize> sizes;  ///< The one that it had is among them.
  std::string why_none;
};

/// `fleet` says which agents could have run a source that they happened not to.
Prediction predict(const RunView& view, const Plan& plan, const Fleet& fleet, bool is_local);

}  // namespace muster
