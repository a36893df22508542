#pragma once

#include <memory>

#include "runners/ctest/leftovers.h"
#include "runners/ctest/merging.h"
#include "runners/runner.h"

namespace muster::ctest {

/// Runs each entry in a process of its own, as CTest does.
std::unique_ptr<Host> open_entry_host(const SuiteContext& context, const Slot& slot, MergeAdvice& advice,
                                      Leftovers& leftovers);

}  // namespace muster::ctest
