#pragma once

#include <string>
#include <string_view>

namespace muster {

/// As 40 hexadecimal digits. Not for security: only for identifiers that other tools define with it.
std::string sha1(std::string_view bytes);

}  // namespace muster
