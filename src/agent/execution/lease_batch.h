#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "agent/execution/case_list.h"
#include "agent/execution/host_phases.h"
#include "agent/execution/lease_control.h"
#include "agent/execution/lease_queue.h"
#include "agent/run/awake_clock.h"
#include "base/capture.h"

namespace muster {

/// Runs a lease's tests, in as many hosts as it takes. It keeps the account that every runner shares: time limits, who
/// is to blame when a host dies, and a result for each test.
class LeaseBatch final : private Batch {
 public:
  LeaseBatch(Lease& lease, LeaseQueue& queue, HostSlot& host_slot, RunContext& run, LeaseControl& control)
      : lease_(lease),
        queue_(queue),
        host_slot_(host_slot),
        run_(run),
        control_(control),
        entries_(lease.tests.size()) {}

  /// Fills in `ended` if this agent cannot run the suite.
  void run_tests(LeaseEnded& ended);

  /// Runs a whole suite that nobody has listed. False if some of its tests may be left.
  bool run_unlisted();

 private:
  enum class State : std::uint8_t { waiting, taken, running, done };

  struct Entry {
    State state = State::waiting;
    bool alone = false;  ///< It is a suspect, so it gets a host to itself.
  };

  struct Running {
    Seconds since = 0;
    Seconds started_at = 0;
    Seconds deadline = never;
  };

  /// The account of one `Host::run`.
  struct Round {
    std::vector<std::size_t> taken;
    std::size_t finished = 0;
    bool exclusive = false;  ///< It gets nothing beyond its first unit.
    bool single = false;     ///< It gets one test, even of a unit.
    Seconds started_at = unix_now();
    std::optional<Seconds> expired_at;  ///< As deadlines and `last_event_at_` are, by `awake_now`.
    std::optional<Seconds> killed_at;   ///< The same moment on the steady clock.
  };

  std::vector<std::size_t> unfinished() const;
  bool blame_running_tests(const HostEnd& end);
  bool blame_host(const HostEnd& end);
  void requeue();
  bool may_join_round(std::size_t index) const;
  void end_recording(const HostEnd& end);
  void record(std::size_t index, const Attempt& attempt);
  void give_up_order();
  void gather_files(const LeasedTest& leased, const Attempt& attempt, Seconds ended_at);
  bool is_host_between_tests() const;
  Seconds deadline() const;

  bool wait(platform::Handles handles, Seconds at_most) override;
  void fail(std::string message, std::string output) override;
  void note(std::string message) override;
  std::optional<std::size_t> take_next() override;
  const TestCase& test(std::size_t index) const override { return lease_.tests.at(index).test; }
  Seconds time_limit_s(std::size_t index) const override;
  unsigned slots() const override { return lease_.slots; }
  void started(std::size_t index) override;
  void printed(std::size_t index, std::string_view bytes) override;
  void attach(std::optional<std::size_t> index, const fs::path& file) override;
  void ended(std::size_t index) override;
  void case_finished(std::size_t index, const CaseResult& result) override;
  void finished(std::size_t index, TestResult result) override;
  void heard_from_host() override { last_event_at_ = awake_now(); }
  std::size_t add(TestCase test) override;
  void withdraw(std::size_t index) override;
  void new_process() override;
  void fixture_ran(Seconds started_at, Seconds duration_s) override { phases_->fixture_ran(started_at, duration_s); }
  void doubt_exit_status() override;

  Lease& lease_;
  LeaseQueue& queue_;
  HostSlot& host_slot_;
  RunContext& run_;
  LeaseControl& control_;
  std::vector<Entry> entries_;
  std::map<std::size_t, Running> running_;
  std::map<std::size_t, Capture> outputs_;
  std::map<std::size_t, CaseList> cases_;
  Round round_;
  std::optional<HostPhases> phases_;  ///< Of the round.
  Seconds last_event_at_ = 0;
  int fruitless_rounds_ = 0;
  std::optional<HostEnd> failed_start_;  ///< A host that died before any test, and that no test has been blamed for.
  std::string order_broken_by_;          ///< The failed test that ends an ordered suite.
};

}  // namespace muster
