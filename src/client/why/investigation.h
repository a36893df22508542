#pragma once

// Decides which experiment comes next, and what the results mean. It runs nothing itself.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/arrangement.h"

namespace muster::client {

/// What a failure might depend on.
struct Suspects {
  std::string agent;                                 ///< Where to experiment; empty for anywhere.
  std::vector<std::vector<NamedTest>> predecessors;  ///< What ran before it, the likeliest sequence first.
  std::vector<NamedTest> native_predecessors;        ///< What comes before it in the framework's order.
  std::vector<NamedTest> neighbours;
  Strings other_agents;
};

enum class Observation : std::uint8_t {
  passed,
  failed,
  nothing,  ///< The test did not run, or not as arranged.
};

enum class Cause : std::uint8_t {
  polluter,
  missing_predecessor,
  neighbour,
  agent,
  chance,          ///< It both passed and failed in one arrangement.
  itself,          ///< It failed every time.
  not_reproduced,  ///< It passed every time.
  unclear,         ///< It passed and failed, in no pattern that was confirmed.
};

/// An arrangement, and how the test has fared in it.
struct Evidence {
  Arrangement arrangement;
  std::size_t failures = 0;
  std::size_t passes = 0;

  std::size_t runs() const { return failures + passes; }
};

struct Finding {
  Cause cause = Cause::unclear;
  Evidence failing;             ///< Where the test fails.
  Evidence passing;             ///< Where it passes, for a cause that is a difference between the two.
  std::vector<Evidence> tried;  ///< Every arrangement that gave a result.
};

using RunExperiment = std::function<Observation(const Arrangement&)>;

/// Throws Error if the test cannot be run alone.
Finding investigate(const Suspects& suspects, const RunExperiment& run);

}  // namespace muster::client
