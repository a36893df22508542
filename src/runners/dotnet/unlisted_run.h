#pragma once

// Runs a whole assembly as `dotnet test` does: one host finds the tests and runs them, and nothing lists them before.

#include <optional>

#include "runners/dotnet/host_ending.h"

namespace muster::dotnet {

/// Whether a host that is asked for nothing in particular does all that the suite's options ask.
bool can_run_unlisted(const SuiteSetup& setup);

struct UnlistedEnd {
  HostEnd host;                     ///< As `Runner::run_unlisted` gives it.
  std::optional<HostEnding> crash;  ///< One that no test is known to have caused.
};

struct UnlistedTerms {
  std::optional<unsigned> threads;  ///< A limit on those that the suite declares.
  bool is_serial = false;
  bool methods_overlap = false;  ///< Those of one class may run side by side.
  bool is_indivisible = false;   ///< Its classes could not run in hosts of their own.
};

UnlistedEnd run_unlisted(const SuiteSetup& setup, const Slot& slot, const UnlistedTerms& terms, Batch& batch);

}  // namespace muster::dotnet
