#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/host_ending.h"
#include "runners/dotnet/launch.h"
#include "runners/dotnet/warm_host.h"

namespace muster::dotnet {

/// What the batches of one assembly share on an agent.
struct AssemblyState {
  const SuiteSetup& setup;
  const Catalogue& catalogue;
  std::size_t tests_in_a_plain_run = 0;  ///< What a host runs when it is asked for nothing in particular.
  bool methods_overlap = false;
  const std::vector<bool>& is_selected;  ///< By position, whether the run has the test. Empty if it has them all.
  const std::vector<bool>& may_repeat;   ///< By position, whether the test may give several results.
  fs::path artifacts;

  /// The tests that crashed alone since any host last gave a result.
  std::atomic<unsigned>& fruitless_crashes;
};

/// Runs all of a batch, in as many hosts as that takes. An `earlier_crash` fails the run unless one of its tests
/// repeats it.
HostEnd run_batch(const AssemblyState& assembly, const Slot& slot, std::optional<unsigned> threads, WarmHost& warm_host,
                  Batch& batch, std::optional<HostEnding> earlier_crash);

}  // namespace muster::dotnet
