#pragma once

#include <atomic>
#include <set>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/launch.h"
#include "runners/dotnet/warm_host.h"

namespace muster::dotnet {

/// What the batches of one assembly share on an agent.
struct AssemblyState {
  const SuiteSetup& setup;
  const Catalogue& catalogue;
  std::size_t tests_in_a_plain_run = 0;  ///< What a host runs when it is asked for nothing in particular.
  bool methods_overlap = false;
  bool is_predicted = false;  ///< The catalogue is an earlier run's, and data sources may have changed since.
  fs::path artifacts;

  /// The tests that crashed alone since any host last gave a result.
  std::atomic<unsigned>& fruitless_crashes;
};

struct BatchEnd {
  HostEnd host;
  bool ran_all = false;          ///< One host ran the whole assembly to its end.
  bool found_others = false;     ///< Its tests were not those of the catalogue, apart from `changed`.
  Catalogue::Positions changed;  ///< Rows that had other values than were listed.
};

/// Runs all of a batch, in as many hosts as that takes.
BatchEnd run_batch(const AssemblyState& assembly, const Slot& slot, std::optional<unsigned> threads,
                   WarmHost& warm_host, Batch& batch);

}  // namespace muster::dotnet
