#pragma once

#include "base/file.h"
#include "platform/process.h"

namespace muster::report_files {

/// When a spec calls `exit`, RSpec ends with that status and reports the examples so far as if they were all. If
/// `command` is RSpec's, this has it fail instead, with a file that is written to `scratch`.
void guard_rspec(platform::Command& command, const fs::path& scratch);

}  // namespace muster::report_files
