#pragma once

// A supervisor is a small child process that starts one program at a time. It adopts every orphan below it, so it can
// end the whole tree, daemons too. It does so when the program exits, when asked, and when its socket closes.

#include <cstdint>
#include <string_view>

namespace muster::platform {

inline constexpr std::string_view supervisor_argument = "--supervise-tests";
inline constexpr int supervisor_socket = 3;
inline constexpr int supervisor_deadman = 4;  ///< A timer that all supervisors share, and none reads.

/// One that takes longer to start a program or to kill its tree is given up.
inline constexpr int supervisor_patience_s = 20;

/// Comes with the output pipe and any view, and is followed by `bytes` of NUL-ended strings: directory, input file,
/// error file, program, arguments, variables. With no bytes it asks for the tree to be killed.
struct SupervisorRequest {
  std::uint32_t bytes = 0;
  std::uint32_t arguments = 0;
  std::uint32_t spares_leftovers = 0;  ///< If the program leaks, those live until the next request to kill.
  std::uint32_t is_traced = 0;         ///< One more byte follows, with the tracer's handle.
};

struct SupervisorStarted {
  int id = 0;
  int error = 0;
};

struct SupervisorEnded {
  int wait_status = 0;
  int leaked = 0;
  int by_deadman = 0;
  int by_itself = 0;  ///< The supervisor did not kill it.
};

}  // namespace muster::platform
