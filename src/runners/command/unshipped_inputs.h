#pragma once

// A search that finds nothing often counts as a pass, so a command must not search files that stay at the desk.

#include "files/shipping/shipment.h"
#include "runners/runner.h"

namespace muster {

/// On the client, once all is in `shipment`: notes in a suite of commands which of their inputs stay behind.
void note_unshipped_inputs(Suite& suite, const Shipment& shipment);

/// On an agent, after a test: such an input of it that nothing has made here either. Empty for none.
std::string unshipped_input_of(const TestCase& test, const Suite& localised);

}  // namespace muster
