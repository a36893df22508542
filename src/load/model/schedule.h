#pragma once

// When a scenario's load is planned to come. Times count from the start of the run.

#include <cstdint>
#include <string>
#include <vector>

#include "model/load/events.h"
#include "model/load/plan.h"

namespace muster::load {

/// The planned starts of iterations under a rate.
struct Arrivals {
  Seconds start_s = 0;
  Seconds end_s = never;
  double rate = 0;
  std::vector<Stage> stages;  ///< In place of `rate`.

  /// Of the iteration with that number, from 0. `never` if it falls after the end.
  Seconds time_of(std::uint64_t number) const;
  std::uint64_t count_before(Seconds time) const;
};

/// The first time from `from` on at which a scenario's stages call for the user of that number, from 0.
Seconds next_active_time(const Scenario& scenario, std::uint32_t user, Seconds from);

/// "1: 30s to 100/s".
std::string stage_name(const Scenario& scenario, std::size_t index);

/// The scenario's own, and then one for each stage.
std::vector<Window> windows_of(const Scenario& scenario, Seconds warm_up_s);

}  // namespace muster::load
