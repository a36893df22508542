#pragma once

namespace muster::load {

/// Gives the rest of the program its LoadTesting.
void install();

}  // namespace muster::load
