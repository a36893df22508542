#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace muster {
namespace {

char lower_ascii(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper_ascii(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (c == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, diagonal + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

/// The length of the colour code that `text` starts with, or 0.
std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K') ? end + 1 : 0;
}

std::string make_visible(std::string_view bytes, std::string_view kept_controls) {
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(bytes);
  const std::string text = valid_utf8(bytes);
  std::string result;
  result.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    std::size_t used = 1;
    if (const std::size_t length = colour_code_length(rest)) {
      used = length;
    } else if (rest.starts_with("\r\n")) {
      // The line feed that follows is enough.
    } else if ((byte < ' ' || byte == 0x7f) && kept_controls.find(rest[0]) == std::string_view::npos) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && static_cast<unsigned char>(rest[1]) < 0xa0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(rest[1]));
      used = 2;
    } else if (rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf")) {
      result += "\xef\xbf\xbd";  // XML forbids U+FFFE and U+FFFF.
      used = 3;
    } else {
      result += rest[0];
    }
    rest.remove_prefix(used);
  }
  return result;
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_ascii);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper_ascii);
  return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower_ascii, lower_ascii);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

Strings split(std::string_view text, char separator) {
  Strings parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  boost::replace_all(text, from, to);
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string valid_utf8(std::string_view bytes) {
  return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

std::string printable(std::string_view bytes) { return make_visible(bytes, "\n\t"); }

std::string printable_line(std::string_view bytes) { return make_visible(bytes, ""); }

std::string suggestion(std::string_view word, const Strings& known) {
  if (known.empty()) return {};
  const std::string typed = lower(word.substr(0, 200));
  const auto distance = [&](const std::string& candidate) { return edit_distance(typed, lower(candidate)); };
  const std::string& closest = *std::ranges::min_element(known, {}, distance);
  if (distance(closest) <= std::max<std::size_t>(2, typed.size() / 3)) {
    return fmt::format("did you mean \"{}\"?", closest);
  }
  return "the choices are " + join(known, ", ");
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || contains("_-./=:,@+", {&c, 1}); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return "'" + replace_all(std::string(word), "'", "'\\''") + "'";
}

std::string with_shell_arguments(std::string_view script, const Strings& arguments) {
  std::string line(arguments.empty() ? script : trim(script));
  for (const std::string& word : arguments) line += " " + shell_quote(word);
  return line;
}

std::string percent_encode(std::string_view text) {
  std::string result;
  for (const char c : text) {
    result += is_alphanumeric(c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return result;
}

std::string percent_decode(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      result += static_cast<char>(byte);
      at += 2;
    } else {
      result += text[at];
    }
  }
  return result;
}

}  // namespace muster
