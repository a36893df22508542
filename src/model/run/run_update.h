#pragma once

#include <vector>
#include "model/run/checkpoints.h"
#include "model/run/history.h"
#include "model/run/run_account.h"

namespace muster {

/// What became of one run since its last update. It is stored in one commit.
struct RunUpdate {
  RunId run = 0;
  std::vector<RunEvent> events;
  std::vector<History> results;  ///< With its last event, the additions to history.
  std::vector<Checkpoint> checkpoints;
  RunTotals totals;
};

}  // namespace muster
