#pragma once

// A fork server is a test program that a preloaded library has stopped at `main`. Its standard output is a socket of
// packets, on which it first sends one byte. Each request is a list of NUL-ended arguments, and comes with an output
// pipe. The answers are a supervisor's: SupervisorStarted, and then SupervisorEnded.

#include <cstddef>

namespace muster::platform {

inline constexpr int fork_channel = 1;
inline constexpr std::size_t longest_fork_request = std::size_t{32} * 1024;

}  // namespace muster::platform
