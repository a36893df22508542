#pragma once

// Applies scheduling/select/slicing.h to a whole run's selected tests, once every source is listed.

#include <cstdint>
#include <optional>
#include <vector>

#include "model/run/events.h"
#include "scheduling/fleet/fleet.h"
#include "scheduling/select/selection.h"

namespace muster {

/// The selected tests of one suite in one configuration.
struct Listing {
  std::string title;
  Strings require;
  std::vector<SelectedTest> tests;
};

/// Drops the tests of other shards. Only names and the plan's timings decide it, never history or order of discovery.
Sharded keep_shard(std::vector<Listing>& listings, const Plan& plan);

struct Division {
  Sliced summary;
  std::vector<std::optional<AgentId>> agents;  ///< For each slice.
};

/// Sets each test's `slice`. With `by_slot`, each slot of the only agent counts as an agent.
Division assign_slices(std::vector<Listing>& listings, SlicePolicy policy, const Fleet& fleet, bool by_slot);

}  // namespace muster
