#pragma once

#include <atomic>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/launch.h"
#include "runners/dotnet/warm_host.h"

namespace muster::dotnet {

/// Runs all of a batch, in as many hosts as that takes. `fruitless_crashes` is shared by the suite's slots: it counts
/// the tests that crashed alone since any host last gave a result.
HostEnd run_batch(const Catalogue& catalogue, const Launch& launch, WarmHost& warm_host, Batch& batch,
                  std::atomic<unsigned>& fruitless_crashes);

}  // namespace muster::dotnet
