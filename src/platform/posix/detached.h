#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/text.h"

namespace muster::platform {

/// Starts a program in a session of its own, so that the terminal's signals do not reach it. Its standard streams are
/// /dev/null, and `handles` become its descriptors 3, 4 and so on. Returns 0, or the error's number.
int start_detached(const std::string& program, Strings arguments, char* const* variables,
                   const std::vector<int>& handles, pid_t& id);

}  // namespace muster::platform
