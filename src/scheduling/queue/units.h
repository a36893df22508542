#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "scheduling/queue/backlog.h"
#include "scheduling/run/ledger.h"
#include "scheduling/select/selection.h"

namespace muster {

/// Tests that go to one host together. A unit with none stands for its source's discovery.
struct Unit {
  boost::container::small_vector<TestId, 1> tests;
  LaneId lane = 0;
  std::uint32_t waiting_for = 0;
  std::uint8_t interruptions = 0;
  bool suspect = false;  ///< An agent died while it may have been running.
  bool awaited = false;
};

/// Turns selected tests into units, and moves units into the backlog once nothing holds them back.
class Units {
 public:
  /// While paused, nothing enters the backlog.
  Units(Ledger& ledger, Backlog& backlog, bool paused) : ledger_(ledger), backlog_(backlog), paused_(paused) {}

  bool is_paused() const { return paused_; }

  /// Queues every test that has neither a verdict nor a lease. Units are rewound only if the run `goes_on`.
  void unpause(bool goes_on);

  /// Moves tests out of their units, into new ones that are not queued.
  std::vector<UnitId> detach(const std::vector<TestId>& tests);

  Unit& operator[](UnitId unit) { return units_[unit]; }

  void add_discovery(SourceId source, const Strings& requirements);

  /// Queues the discovery again, for a host that runs all the tests and lists them as they end.
  void add_unlisted_run(LaneTerms terms, const Constraints& needs);

  /// Enters a test that such a host has run. It has a unit in case it must run again, but is not queued.
  TestId add_unlisted_test(LaneId lane, TestCase test);

  /// Enters `tests` in the ledger and queues them. `slices` has the pin of each slice.
  void add_tests(LaneTerms terms, const Strings& requirements, std::vector<SelectedTest> tests,
                 const std::vector<PinId>& slices);

  /// Queues one test again, by itself.
  void add_retry(TestId test, AgentId failed_on);

  /// Withdraws the verdicts of `tests`, and queues them as they were at first. One that needs a fixture is not run,
  /// since that has been cleaned up.
  void run_again(const std::vector<TestId>& tests);

  /// Queues a unit that came back from an agent.
  void put_back(UnitId unit);

  /// Has an interrupted unit begin again at the first of the tests that must stay together, since the others may need
  /// what it left in its process. A failure stands, and is not run again.
  void rewind(UnitId unit);

  /// The tests before `test` among those that must stay together, in their order.
  std::vector<TestId> bonded_before(TestId test) const;

  /// Withdraws the verdicts of `test` and of those, and queues them as one unit.
  void run_again_with_predecessors(TestId test);

  /// Has a unit run by itself from now on, and never beside another suspect.
  void make_suspect(UnitId unit);

  /// Gives a test its verdict, and lets go of the units that waited for it.
  void settle(TestId test, const std::string& reason = {});
  void settle_as(TestId test, Outcome outcome, const std::string& reason);

  /// Whether some units wait for other tests.
  bool any_held() const { return held_ > 0; }

 private:
  struct Dependent {
    UnitId unit = 0;
    bool needs_success = false;
  };

  struct Prerequisite {
    TestId test = 0;
    bool needs_success = false;
  };

  UnitId add_unit(Unit unit);
  LaneTerms terms_for_rerun(TestId test) const;
  void await_prerequisites(UnitId id);
  bool is_ready_to_resume(UnitId id);
  void queue_from(UnitId first_unit);
  void follow_last_repetition(SourceId source, UnitId first_unit);
  WorkItem item_for(UnitId id) const;
  void link(UnitId id, const std::unordered_map<std::uint32_t, TestId>& by_position);
  void release_dependents(TestId settled);

  Ledger& ledger_;
  Backlog& backlog_;
  bool paused_;
  std::deque<Unit> units_;
  std::unordered_map<TestId, std::vector<Dependent>> dependents_;
  std::unordered_map<TestId, std::vector<Prerequisite>> prerequisites_;
  std::unordered_map<TestId, TestId> bonded_predecessors_;
  std::map<SourceId, std::map<std::string, std::vector<TestId>>> ends_of_repetition_;  ///< By fixture.
  std::size_t held_ = 0;
};

}  // namespace muster
