#pragma once

#include <vector>

#include "runners/dotnet/arrange/catalogue.h"
#include "runners/dotnet/arrange/parallelism.h"
#include "runners/dotnet/launch.h"

namespace muster::dotnet {

struct Arrangement {
  std::vector<TestCase> tests;
  std::size_t tests_in_a_plain_run = 0;  ///< What a host runs when it is asked for nothing in particular.
  std::string obstacle;                  ///< Why the assembly cannot be divided among hosts, if it cannot.
  std::vector<std::size_t> positions;    ///< In the catalogue, of each of `tests`.
  std::vector<bool> is_selected;         ///< For each position, whether the run has the test, in any batch.
  std::vector<bool> may_repeat;          ///< For each position, whether the test may give several results.
  Constraints placement;                 ///< Of a test that needs nothing of its own.
};

/// The catalogue's tests as the scheduler needs them: by class, and together or apart where the suite says so.
Arrangement arrange(const Catalogue& catalogue, const SuiteSetup& setup, const Parallelism& declared, const Slot& slot);

/// The limit that a host of `slots` gets on its threads. None leaves them as the suite declares.
std::optional<unsigned> thread_limit(const SuiteSetup& setup, const Parallelism& declared, const Slot& slot,
                                     unsigned slots);

}  // namespace muster::dotnet
