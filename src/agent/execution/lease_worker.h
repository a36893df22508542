#pragma once

#include <exception>

#include "agent/execution/lease_control.h"
#include "agent/execution/lease_queue.h"

namespace muster {

/// Works through one lease, which is for a suite's listing or for some of its tests.
class LeaseWorker {
 public:
  LeaseWorker(Lease lease, unsigned slot, RunContext& run) : lease_(std::move(lease)), slot_(slot), run_(run) {}

  /// Blocks until the lease is done.
  LeaseEnded work();

  /// Lists the suite's tests and reports only their digest. Never throws: a later lease tells of any failure.
  void list_ahead();

  /// Gives back about half of the tests that no host has taken. Any thread may call it.
  void recall() { queue_.recall(run_.outbox()); }

  /// Kills its tests, which get no result. Any thread may call it.
  void stop() { control_.stop(); }

 private:
  void discover(HostSlot& host_slot);
  void run_tests(HostSlot& host_slot, LeaseEnded& ended);
  void handle_error(const std::exception& error, HostSlot* host_slot, LeaseEnded& ended);

  Lease lease_;
  unsigned slot_;
  RunContext& run_;
  LeaseControl control_{run_};
  LeaseQueue queue_{lease_};
};

}  // namespace muster
