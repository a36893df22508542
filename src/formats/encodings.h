#pragma once

#include <string>
#include <string_view>

namespace muster {

std::string to_base64(std::string_view bytes);

/// These throw InputError for bad text or an unknown character set.
std::string from_base64(std::string_view text);
std::string to_charset(std::string_view utf8, const std::string& charset);
std::string from_charset(std::string_view bytes, const std::string& charset);

/// Bytes that are no character become U+FFFD. Throws InputError for an unknown character set.
std::string from_charset_leniently(std::string_view bytes, const std::string& charset);

}  // namespace muster
