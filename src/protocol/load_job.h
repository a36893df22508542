#pragma once

// What an agent gives its load worker. The worker answers with load::News. Add members at the end only.

#include <string>
#include <vector>

#include "model/load/events.h"
#include "model/load/plan.h"
#include "model/plan/plan.h"

namespace muster::load {

// In the folder that a worker is given.
inline constexpr std::string_view job_file = "job";
inline constexpr std::string_view control_file = "control";

/// A suite with this agent's paths.
struct LocalSuite {
  Suite suite;
  StringMap environment;
};

struct WorkerJob {
  LoadPlan plan;
  Assignment assignment;
  std::string workspace;  ///< Empty when files are used in place.
  Strings shipped_roots;
  std::vector<LocalSuite> suites;
  std::string cache;
  std::string scratch;

  const Participant& self() const { return assignment.participants.at(assignment.position); }
};

/// The latest word from the controller, in a file that the worker reads again and again. Times are the steady clock's.
struct WorkerControl {
  Steering steering;
  Seconds lease_until = 0;
};

}  // namespace muster::load
