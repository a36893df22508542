#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace muster {

inline constexpr std::size_t stable_id_length = 16;

/// Names a test in every run, on every machine: the first hexadecimal digits of the SHA-256 of its source, a NUL and
/// its name. Stores and reports hold these, so the formula never changes.
std::string stable_test_id(std::string_view source, std::string_view name);

}  // namespace muster
