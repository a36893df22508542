#pragma once

#include <vector>

#include "model/events.h"
#include "scheduling/load/load_totals.h"

namespace muster::load {

struct Judgement {
  Judged judged;
  std::vector<Problem> problems;
};

/// Judges a load run that has ended. `spoiled` says that something already reported makes it invalid.
/// An invalid run is never called failed: its figures may be the agents' fault.
Judgement judge(const LoadPlan& plan, const Totals& totals, bool spoiled);

/// The figure that a threshold is about, from the machine where it is worst.
std::optional<double> value_for(const Threshold& threshold, const Totals& totals);

}  // namespace muster::load
