#pragma once

#include <sys/types.h>

namespace muster::platform {

/// Gives a process, or with 0 this one, the limit on open files that Muster was started with. Programs that use
/// `select`, or close every possible descriptor, break under a raised one.
void restore_open_file_limit(pid_t id);

}  // namespace muster::platform
