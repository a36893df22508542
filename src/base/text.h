#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string>;

std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);
bool contains(std::string_view text, std::string_view part);
std::string_view trim(std::string_view text);
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// The whole of `text` as a finite number, or nothing.
std::optional<double> parse_number(std::string_view text);

/// "1 test", "2 tests".
std::string counted(std::size_t count, std::string_view noun);

/// Replaces bytes that are not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view bytes);

/// Text that is safe in a terminal and in XML: colour codes go, and other control characters become visible.
std::string printable(std::string_view bytes);

/// As `printable`, with line breaks and tabs made visible too.
std::string printable_line(std::string_view bytes);

/// "did you mean ...?" when one of `known` is close to `word`, otherwise the list of `known`.
std::string suggestion(std::string_view word, const Strings& known);

/// `word` as a POSIX shell needs it written.
std::string shell_quote(std::string_view word);

/// A shell script whose last command also gets `arguments`.
std::string with_shell_arguments(std::string_view script, const Strings& arguments);

std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

}  // namespace muster
