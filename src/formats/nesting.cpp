#include "formats/nesting.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace muster {
namespace {

constexpr int most_levels = 64;

[[noreturn]] void refuse_nesting(std::string_view before, const std::string& origin) {
  throw InputError(fmt::format("{}:{}: this is over the limit of {} levels of nesting", origin,
                               std::ranges::count(before, '\n') + 1, most_levels),
                   "make it flatter");
}

/// The position of the last character of the string that `quotes` opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start, std::string_view quotes) {
  const char quote = quotes.front();
  for (std::size_t at = start + quotes.size(); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text[at] == quote && text.substr(at).starts_with(quotes)) {
      // TOML's long strings may end in quotes of their own.
      return quotes.size() == 1 ? at : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

std::size_t end_of_comment(std::string_view text, std::size_t start, std::string_view closing) {
  return std::min(text.find(closing, start), text.size()) + closing.size() - 1;
}

int levels_opened_by(char c) { return int{c == '[' || c == '{'} - int{c == ']' || c == '}'}; }

}  // namespace

void check_json_nesting(std::string_view text, const std::string& origin) {
  int levels = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    levels += levels_opened_by(text[at]);
    if (levels > most_levels) refuse_nesting(text.substr(0, at), origin);
    if (text[at] == '"') {
      at = end_of_string(text, at, "\"");
    } else if (text[at] == '/') {
      at = end_of_comment(text, at + 2, text.substr(at).starts_with("/*") ? "*/" : "\n");
    }
  }
}

void check_toml_nesting(std::string_view text, const std::string& origin) {
  int levels = 0;
  int key_parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    levels += levels_opened_by(c);
    if (c == '.') ++key_parts;
    if (levels > most_levels || key_parts > most_levels) refuse_nesting(text.substr(0, at), origin);
    if (c == '"' || c == '\'') {
      const std::string three(3, c);
      at = end_of_string(text, at, text.substr(at, text.substr(at).starts_with(three) ? 3 : 1));
    } else if (c == '#' || c == '=' || c == ',' || c == '\n') {
      key_parts = 1;
      if (c == '#') at = end_of_comment(text, at, "\n");
    }
  }
}

std::string read_json_text(const fs::path& file, std::uintmax_t most_bytes) {
  std::string text = read_text_file(file, most_bytes);
  check_json_nesting(text, file.string());
  return text;
}

}  // namespace muster
