#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runners/ctest/entry.h"
#include "runners/runner.h"

namespace muster::ctest {

/// The first of these regular expressions, in CMake's dialect, that matches part of `text`. Throws Error for a bad one.
std::optional<std::string> first_match(std::span<const std::string> patterns, std::string_view text);

/// Whether `judge` needs what the test printed.
bool is_judged_by_output(const Entry& entry);

/// What CTest makes of a command that ended so. Throws Error.
TestResult judge(const Entry& entry, const platform::ExitStatus& status, std::string output);

}  // namespace muster::ctest
