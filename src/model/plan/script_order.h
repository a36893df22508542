#pragma once

// Stored by member position (protocol/codec.h): add members at the end only.

#include <string>

#include "model/plan/plan.h"

namespace muster {

/// A plan's scripts, with one agent's paths.
struct ScriptOrder {
  Scripts scripts;
  std::string owner;  ///< "the agent" or "the run".
  std::string directory;
  StringMap variables;  ///< Added to the agent's own.
};

}  // namespace muster
