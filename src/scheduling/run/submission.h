#pragma once

#include <string>
#include <vector>

#include "model/run/checkpoints.h"
#include "model/run/history.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

struct Submission {
  RunId id = 0;
  std::string user;
  Plan plan;
  std::vector<History> history;

  // For a run that an earlier controller began:
  bool resumed = false;
  Seconds elapsed_s = 0;
  std::vector<Checkpoint> checkpoints;
  std::vector<RunEvent> events;

  StringMap secrets;  ///< Never stored, so a resumed run has none.
};

/// Carries out `every_agent`, by giving each suite a configuration for each agent that matches it now.
void replicate(Plan& plan, const Fleet& fleet);

}  // namespace muster
