#pragma once

// How a client calls a language's own build tool.

#include <string>

#include "platform/process.h"
#include "runners/framework.h"

namespace muster {

/// A command that runs `arguments` in `folder` with the suite's variables. Throws InputError, with `how_to_get` as its
/// hint, if the program is not installed.
platform::Command build_command(const Suite& suite, const fs::path& folder, Strings arguments,
                                const std::string& how_to_get);

/// Its standard output. Throws InputError, with `failure` and what it printed, unless it succeeds.
std::string output_of_build(platform::Command command, const std::string& failure);

/// Has a local rerun repeat a command of `build_command`, so that it tests today's files.
void note_build(const Suite& suite, const platform::Command& command, const TargetOptions& options);

/// The nearest of `folder` and the folders around it that holds `file`, or an empty path.
fs::path folder_holding(const fs::path& folder, const fs::path& file);

/// The items of a suite's option that is a list.
Strings items_of_option(const Suite& suite, const std::string& option);

Strings concatenated(Strings first, const Strings& second);

}  // namespace muster
