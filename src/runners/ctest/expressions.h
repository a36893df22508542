#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace muster::ctest {

bool cmake_can_compile(std::string_view pattern);
std::size_t count_groups(std::string_view pattern);

/// The first of these regular expressions, in CMake's dialect, that `text` holds. As in ctest, one that CMake cannot
/// compile matches nothing. Throws Error if a search cannot be finished.
std::optional<std::string> first_match(std::span<const std::string> patterns, std::string_view text);

}  // namespace muster::ctest
