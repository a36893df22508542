#pragma once

// A suite's `command`, with "{files}" and "{report}" in it. It travels as the suite's arguments, so that agents give it
// their paths and a matrix its values.

#include "runners/runner.h"

namespace muster::report_files {

/// The suite's `command` and `args` as one list of words. Throws InputError.
Strings command_template(const Suite& suite);

/// Whether the command takes several files at once.
bool takes_many_files(const Suite& suite);

platform::Command fill_in(const Suite& suite, const Slot& slot, const Strings& files, const fs::path& report);

}  // namespace muster::report_files
