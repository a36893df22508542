#pragma once

#include <vector>

#include "load/model/totals.h"
#include "model/run/events.h"

namespace muster::load {

struct Judgement {
  Judged judged;
  std::vector<Problem> problems;
};

/// What has already been reported of a run.
enum class Ending : std::uint8_t { as_planned, aborted, invalid };

/// Whether the agent, and not the server, held the load back.
bool is_overloaded(const AgentTotals& agent);

/// Judges a load run that has ended.
/// An invalid run is never called failed: its figures may be the agents' fault.
Judgement judge(const LoadPlan& plan, const Totals& totals, Ending ending);

ThresholdResult result_of(const Threshold& threshold, const Totals& totals);

/// The figure that a threshold is about, from the machine where it is worst.
std::optional<double> value_for(const Threshold& threshold, const Totals& totals);

}  // namespace muster::load
