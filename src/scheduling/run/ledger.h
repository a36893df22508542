#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/run/checkpoints.h"
#include "model/run/run_account.h"
#include "scheduling/queue/backlog.h"

namespace muster {

/// Keeps a live run's tests, and writes its events. Totals and the exit code follow from those alone.
class Ledger {
 public:
  /// A run that no other controller will resume keeps no checkpoints.
  explicit Ledger(bool resumable = false) : resumable_(resumable) {}

  struct Entry {
    TestCase test;
    SourceId source = 0;
    GroupId group = 0;
    UnitId unit = 0;
    LeaseId lease = 0;  ///< The only lease whose word on it counts; 0 for none.
    std::optional<float> expected_s;
    float duration_s = 0;  ///< Of its latest attempt.
    float setup_s = 0;
    std::uint16_t attempts = 0;          ///< Since it was last reopened.
    Outcome outcome = Outcome::not_run;  ///< What its verdict would be now.
    bool settled = false;
    bool quarantined = false;
    bool failed_last = false;
    bool is_reused = false;
  };

  TestId add(Entry entry);
  Entry& operator[](TestId test) { return entries_[test]; }
  const Entry& operator[](TestId test) const { return entries_[test]; }
  TestId size() const { return static_cast<TestId>(entries_.size()); }

  void record(TestId test, Attempt attempt);

  /// That of the latest attempt which counted for the case.
  float duration_of_case(TestId test, const std::string& suffix) const { return case_durations_.at(test).at(suffix); }

  /// Gives the test the verdict that its attempts have earned. Throws Error if it has one.
  void settle(TestId test, std::string reason = {});
  void settle_as(TestId test, Outcome outcome, std::string reason);

  /// Withdraws the tests' verdicts.
  void reopen(std::vector<TestId> tests);

  /// The same message about the same source is kept once.
  void report(Problem problem);
  void add_artifact(Artifact artifact);
  const StringMap& artifacts() const { return artifacts_; }
  void publish(RunEvent event);
  std::vector<RunEvent> take_events() { return std::exchange(events_, {}); }

  bool is_resumable() const { return resumable_; }
  void checkpoint(Checkpoint checkpoint);
  bool has_checkpoints() const { return !checkpoints_.empty(); }
  std::vector<Checkpoint> take_checkpoints() { return std::exchange(checkpoints_, {}); }

  const RunAccount& account() const { return account_; }

 private:
  bool resumable_;
  std::deque<Entry> entries_;
  std::map<TestId, std::map<std::string, float>> case_durations_;
  std::vector<Checkpoint> checkpoints_;
  StringMap artifacts_;  ///< Each path's hash.
  std::vector<RunEvent> events_;
  std::set<std::string> reported_;
  RunAccount account_;
};

}  // namespace muster
