#pragma once

// The seccomp filter that makes a process wait for its tracer. Nothing here allocates, so it is safe after a fork.

#include <cstdint>

namespace muster::platform {

/// Whether a call was made by the conventions of this program's own architecture.
bool is_native_call(std::uint32_t architecture, int number);

/// Puts the calling thread under the filter for good. Returns the handle on which its calls arrive, or -1.
int install_filter();

/// Does that, and sends the handle to a tracer. False, with `errno`, on failure.
bool submit_to_tracer(int tracer);

}  // namespace muster::platform
