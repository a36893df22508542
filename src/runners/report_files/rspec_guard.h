#pragma once

#include "base/file.h"
#include "platform/process.h"

namespace muster::report_files {

/// When a spec calls `exit`, RSpec ends with that status and reports the examples so far as if they were all. If
/// `command` is RSpec's, this has it fail instead, and write to `supplement` the reasons for skips, which
/// its formatter leaves out.
void guard_rspec(platform::Command& command, const fs::path& supplement);

}  // namespace muster::report_files
