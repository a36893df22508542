#pragma once

// A fork at `main` is as good as a fresh process only if start-up is a pure computation. To prove that, two copies of
// the process go through it first, with no clock, no arguments and hardly any system calls. Both must reach `main`,
// and with the same memory, which rules out what the processor can draw by itself. A copy can do no harm.

namespace muster::platform {

/// Call it before all other start-up. It also returns true in each copy.
bool passes_trial(int count, char** arguments);

/// Call it at `main`. It does not return in a copy.
void end_if_on_trial();

}  // namespace muster::platform
