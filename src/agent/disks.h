#pragma once

#include <string>

#include "base/file.h"

namespace muster {

/// "the disk that holds /x is full" if that is so of an agent's folder or the temporary one; otherwise empty.
/// A test that fails on a full disk says nothing of its code, so the agent waits for room and runs it again.
std::string full_disk(const fs::path& agent_folder);

}  // namespace muster
