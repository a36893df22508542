#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "model/run/case_outcomes.h"
#include "model/run/events.h"

namespace muster {

/// The figures by which a run is listed.
struct RunTotals {
  std::uint32_t tests = 0;
  std::uint32_t settled = 0;
  std::uint32_t failures = 0;  ///< Leaves out quarantined ones.
};

/// The one fold of a run's events into totals and an exit code. It starts from "not proven": a run passes only once
/// each listing, test, host and script has reported that it ended well.
class RunAccount {
 public:
  /// Throws Error for an event that contradicts the earlier ones.
  void apply(const RunEvent& event);

  /// Every verdict, quarantined or not. A test that has cases counts as those.
  const Tally& tally() const { return tally_; }
  RunTotals totals() const;

  /// The verdict that a test has, or else the one that its attempts have earned so far.
  Outcome outcome_of(TestId test) const { return tests_[test].earned.outcome; }

  /// The event that gives a test `outcome`, and its cases what they have earned.
  Verdict verdict_for(TestId test, Outcome outcome, std::string reason) const;

  /// Nothing that is still to come could make the run pass.
  bool has_failed() const;

  bool has_open_hosts() const { return !open_hosts_.empty(); }

  /// The tests, in order, with a result from a host that has not closed. Its tear-down might yet have failed.
  std::vector<TestId> unproven_tests() const;
  std::uint32_t times_reopened() const { return times_reopened_; }

  /// What would keep the run from passing if it ended now, and that no event has said yet.
  std::vector<Problem> shortfalls() const;

  /// If every shard has run its share of the minimum, all of them together have met it. True for a run that is no
  /// shard.
  bool has_run_its_share() const;

  bool awaits(const std::string& step) const { return awaited_.contains(step); }

  /// Before the run's end, the code that it would end with now.
  ExitCode exit_code() const;

  /// The events that end a run whose own end will never come.
  std::vector<RunEvent> cut_short(const std::string& reason, Seconds duration_s) const;

 private:
  struct TestState {
    Earned earned;
    bool settled = false;
    bool quarantined = false;
  };

  struct Cases {
    CaseOutcomes outcomes;
    std::vector<std::pair<Outcome, bool>> counted;  ///< Each verdict's outcome, and whether it is quarantined.
  };

  struct OpenHost {
    std::vector<TestId> failed;
    std::vector<TestId> others;
  };

  TestState& open_test(TestId test);
  void add(const AttemptEnded& ended);
  void add(const Verdict& verdict);
  void close(const HostClosed& closed);
  void reopen(const std::vector<TestId>& tests);
  void count(TestId test, void (Tally::*change)(Outcome));
  ExitCode reported_code() const;
  std::optional<Problem> check_minimum(std::uint32_t minimum) const;

  std::optional<RunBegan> rules_;
  std::set<std::string> awaited_;
  std::optional<std::uint32_t> tests_in_all_shards_;
  std::vector<TestState> tests_;
  std::unordered_map<TestId, Cases> cases_;
  std::size_t settled_tests_ = 0;  ///< Of the listed ones.
  std::unordered_map<std::uint64_t, OpenHost> open_hosts_;
  Tally tally_;
  Tally quarantined_;
  std::uint32_t times_reopened_ = 0;
  std::uint32_t repetitions_ = 1;
  ExitCode problems_ = ExitCode::passed;
  std::optional<ExitCode> ended_with_;
};

}  // namespace muster
