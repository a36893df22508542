#pragma once

// What a controller needs, besides a run's plan and events, to resume it. Clients never see these, and they are deleted
// when the run ends. Stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "model/messages.h"

namespace muster {

struct SourceListed {
  std::uint32_t source = 0;
  std::vector<TestCase> tests;
  bool one_at_a_time = false;
  std::string unreachable;  ///< Why no agent listed it.
  std::string digest;
  std::string agent;
  bool filtered = false;
};

struct RunTaskAssigned {
  RunTaskKind kind = RunTaskKind::set_up_run;
  std::string agent;
};

/// The agent that ran the run's set-up has gone, and whatever that started with it.
struct SetUpLost {};

using Checkpoint = std::variant<SourceListed, RunTaskAssigned, RunTaskDone, SetUpLost>;

}  // namespace muster
