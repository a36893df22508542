#pragma once

// Trouble that is Muster's or the machine's, and no test's. It is recorded where it happens, since the layers between
// there and the verdict see only a process that failed. Any thread may call these; times are on the steady clock.

#include <cstdint>
#include <exception>
#include <optional>
#include <string>

#include "base/time.h"

namespace muster::platform {

enum class Mishap : std::uint8_t {
  shortage,         ///< Muster could not get a descriptor, a process or memory.
  lost_supervisor,  ///< One was killed or stopped answering, so the end of its program is unknown.
  filled_disk,      ///< A test filled a disk, and its files were removed.
  outside_kill,     ///< Something other than Muster told one of its programs to end.
  termination,      ///< Muster itself was told to end, as at a shutdown.
  little_room,      ///< A disk was seen to have so little room that a test could fill it at once.
};

void record_mishap(Mishap kind, std::string description);

/// Describes the latest of that kind, if it came after `time`.
std::optional<std::string> mishap_since(Mishap kind, Seconds time);

/// Whether the error says that descriptors, processes or memory ran out.
bool is_shortage(const std::exception& error);

/// Whether this process has been told to end, even if its handler has yet to hear of that.
bool is_terminating();

/// Whether so few descriptors are left that opening a file may just have failed.
bool is_short_of_descriptors();

/// How many descriptors this process may hold.
std::uint64_t open_file_limit();

/// How many processes and threads this one, its user or its container may have.
std::uint64_t process_limit();

}  // namespace muster::platform
