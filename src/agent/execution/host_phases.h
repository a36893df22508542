#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "agent/run/host_pool.h"

namespace muster {

/// Works out from what a runner says during one `Host::run` how long the host took to start and to end. All times are
/// in seconds since 1970.
class HostPhases {
 public:
  HostPhases(const RunReporter& reporter, const HostSlot& host_slot) : reporter_(reporter), host_slot_(host_slot) {
    if (host_slot.process == 0) starting_since_ = unix_now();
  }

  void test_started(Seconds at) {
    if (starting_since_) report(PhaseKind::host_start, *starting_since_, at - *starting_since_);
    starting_since_.reset();
  }

  void fixture_ran(Seconds started_at, Seconds duration_s) {
    test_started(started_at);
    report(PhaseKind::fixture, started_at, duration_s);
    if (duration_s >= shortest_phase_s) fixture_ended_at_ = started_at + duration_s;
  }

  /// pytest announces a test before its shared fixtures, which the test's duration leaves out.
  Seconds own_start_of_test(Seconds announced_at) {
    return std::max(announced_at, std::exchange(fixture_ended_at_, 0));
  }

  /// A host that announces no test's start gives no figure for its own.
  void test_ended(Seconds at) {
    starting_since_.reset();
    last_test_ended_at_ = at;
  }

  void process_ended(Seconds at) {
    if (last_test_ended_at_) report(PhaseKind::tear_down, *last_test_ended_at_, at - *last_test_ended_at_);
  }

 private:
  void report(PhaseKind kind, Seconds started_at, Seconds duration_s) const {
    reporter_.phase_ended({kind, {}, host_slot_.slot.index, host_slot_.suite.suite.name, started_at, duration_s});
  }

  const RunReporter& reporter_;
  const HostSlot& host_slot_;
  std::optional<Seconds> starting_since_;
  std::optional<Seconds> last_test_ended_at_;
  Seconds fixture_ended_at_ = 0;
};

}  // namespace muster
