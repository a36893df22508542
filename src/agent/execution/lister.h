#pragma once

#include <string>

#include "agent/execution/lease_control.h"

namespace muster {

/// Lists a suite's tests for a lease, and tells the controller.
class Lister {
 public:
  Lister(const Lease& lease, HostSlot& host_slot, RunContext& run, LeaseControl& control)
      : lease_(lease), host_slot_(host_slot), run_(run), control_(control) {}

  /// The caller holds the suite's `listing_mutex`.
  Discovery list();
  void send(Discovery discovery, const std::string& digest);

  /// False if this agent finds other tests than the run has. It must then run none: what it passes says nothing of the
  /// rest.
  bool confirm();

 private:
  const Lease& lease_;
  HostSlot& host_slot_;
  RunContext& run_;
  LeaseControl& control_;
};

}  // namespace muster
