#pragma once

#include "base/file.h"
#include "platform/process.h"

namespace muster::report_files {

/// Node's JUnit reporter leaves out the own failure of a test or suite that has subtests, and the tests that a call of
/// `process.exit` cut off. If `command` is Node's, this adds a reporter that writes those to `supplement` as JUnit XML.
void guard_node(platform::Command& command, const fs::path& supplement);

}  // namespace muster::report_files
