#pragma once

#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster {

/// The words of the simple commands in a shell script, without their quotes and with nothing expanded. A redirected
/// input counts as `cat`. Those in a branch, a loop's body or a function are left out, since they may never run.
/// The commands of a subshell or a substitution stand between a "(" and a ")".
std::vector<Strings> unconditional_commands(std::string_view script);

/// What a small text file holds. Empty for anything else.
std::string script_text(const fs::path& file);

}  // namespace muster
