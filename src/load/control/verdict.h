#pragma once

#include <vector>

#include "load/model/totals.h"
#include "model/events.h"

namespace muster::load {

struct Judgement {
  Judged judged;
  std::vector<Problem> problems;
};

/// Judges a load run that has ended. `invalid` says that something already reported makes it invalid.
/// An invalid run is never called failed: its figures may be the agents' fault.
Judgement judge(const LoadPlan& plan, const Totals& totals, bool invalid);

/// The figure that a threshold is about, from the machine where it is worst.
std::optional<double> value_for(const Threshold& threshold, const Totals& totals);

}  // namespace muster::load
