#pragma once

// The structs here are sent and stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time.h"

namespace muster {

/// Something that `--filter` can test. A name may repeat, as TestCategory does.
struct Property {
  std::string name;
  std::string value;
};

enum class LockScope : std::uint8_t { lab, agent, run };

/// A share of a named resource, held while a test runs. With the default capacity it is an exclusive lock.
struct Lock {
  std::string name;
  LockScope scope = LockScope::lab;
  std::uint32_t capacity = 1;
  std::uint32_t amount = 1;

  auto operator<=>(const Lock&) const = default;
};

/// What a few tests say about where and when they run. Positions count from 0 in the order of discovery.
struct Constraints {
  std::string skip_reason;  ///< Reported as skipped without being run.
  Seconds timeout_s = 0;    ///< Replaces the run's limit.
  Seconds cost_s = 0;       ///< The expected duration while there is no history.
  std::uint32_t slots = 1;
  bool alone = false;  ///< Nothing else runs on the agent meanwhile.
  std::vector<Lock> locks;
  Strings require;
  std::string colocate;                 ///< Tests with one key run on one agent.
  std::vector<std::uint32_t> after;     ///< Positions of tests that end first, if they are selected.
  std::vector<std::uint32_t> needs;     ///< As `after`, and this test is not run if one of them fails.
  std::vector<std::uint32_t> pulls_in;  ///< Positions of tests that are selected whenever this one is.
  bool is_never_reused = false;
};

struct TestCase {
  std::string name;      ///< As the framework spells it. History is kept under it.
  std::string selector;  ///< Whatever the runner needs to run it, if the name is not enough.
  std::string group;     ///< Its class, suite or module: tests that share set-up work.
  std::string together;  ///< Tests with one key go to one host, in the order of discovery.
  std::vector<Property> properties;
  std::shared_ptr<Constraints> constraints;  ///< Null for most tests, which keeps large suites small.
  std::string case_separator;                ///< Set if it may report cases: what stands between its name and theirs.
  Seconds delay_s = 0;                       ///< From a replay's NamedTest.
  bool hides_rows = false;  ///< It may have rows that a run without a listing reports as tests, such as "Adds(1, 2)".
  // What the agent that listed it expects of `--changed`:
  bool is_observed = false;  ///< It runs in a process that serves only its unit, so units may run in any order.
  bool is_reusable = false;
  std::string why_it_runs;  ///< Only in a run that lists.

  Constraints& constrain() {
    if (!constraints) constraints = std::make_shared<Constraints>();
    return *constraints;
  }
};

/// "Adds" for "Adds(1, 2)" or "Adds (1, 2)".
inline std::string_view name_without_row(std::string_view name) { return trim(name.substr(0, name.find('('))); }

}  // namespace muster
