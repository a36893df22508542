#pragma once

// A search that finds nothing often counts as a pass, so a command must not search files that stay at the desk.

#include "files/shipping/shipment.h"
#include "runners/runner.h"

namespace muster {

/// On the client, once all is in `shipment`: notes in a suite of commands which of their inputs stay behind.
void note_unshipped_inputs(Suite& suite, const Shipment& shipment);

/// On an agent: where those of one test would be.
std::vector<fs::path> unshipped_inputs_of(const TestCase& test, const Suite& localised);

}  // namespace muster
