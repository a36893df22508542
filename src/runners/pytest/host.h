#pragma once

#include <memory>

#include "runners/pytest/lead.h"
#include "runners/runner.h"

namespace muster::pytest {

/// Runs one slot's tests in a worker that lasts from batch to batch, and so keeps its session's fixtures.
std::unique_ptr<Host> make_host(Lead& lead, const Slot& slot);

}  // namespace muster::pytest
