#pragma once

// The same tools on an agent as at the desk: the program that the command starts with, and the version of Node.js.

#include "runners/runner.h"

namespace muster::report_files {

void ask_for_tools(Suite& suite, Launcher& launcher);

/// The part of that which any suite under Node.js needs.
void ask_for_node(Suite& suite, Launcher& launcher);

/// Throws Error if this agent lacks one.
void check_tools(const Suite& suite, Launcher& launcher, const StringMap& environment);

}  // namespace muster::report_files
