#pragma once

// The runs that the simulator submits, the truth about them, and the check of what was stored against that.

#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/run/checkpoints.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

/// Throws std::logic_error for a promise that was broken.
void require(bool holds, const std::string& otherwise);

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  std::uint64_t any() { return random_(); }
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  Seconds between(Seconds least, Seconds most) { return least + ((most - least) * below(1'000'000) / 1e6); }

 private:
  std::mt19937_64 random_;
};

/// A test's name says what it does, and its selector how long that takes. A "leaky" one passes, and fails the tear-down
/// of its host.
Outcome true_outcome(const std::string& name, std::uint32_t attempt);

/// Gives a test that may have cases some that differ between attempts. The last has the test's outcome.
void add_cases(const TestCase& test, std::uint32_t attempt_number, Attempt& attempt);

inline bool fails(const Strings& script) { return script == Strings{"false"}; }

/// The simulator numbers each execution of a test, and keeps that in place of the time.
inline std::uint64_t execution_of(const Attempt& attempt) { return static_cast<std::uint64_t>(attempt.started_at); }

struct SimulatedRun {
  SimulatedRun(Dice& dice, std::size_t machines);

  std::vector<TestCase> listing(std::uint32_t suite, AgentId machine) const;

  /// Call once the run has ended.
  void audit(int faults) const;

  Plan plan;
  std::vector<std::vector<TestCase>> suites;
  std::optional<AgentId> odd_machine;  ///< It finds one more test in the first suite.

  std::vector<RunEvent> events;
  std::vector<Checkpoint> checkpoints;
  std::set<TestId> settled;
  std::set<TestId> ever_reopened;
  std::optional<ExitCode> end;
  bool cancelled = false;
  int set_ups = 0;
  int clean_ups = 0;
};

}  // namespace muster
