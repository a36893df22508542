#include "runners/ctest/expressions.h"

#include <fmt/core.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"

namespace muster::ctest {
namespace {

/// CMake has no counted repeats, no classes such as \d or [:alpha:], and no escapes inside brackets.
std::string in_perl_dialect(std::string_view pattern) {
  std::string perl;
  const auto add_literal = [&](char c) { perl += fmt::format("\\x{:02x}", static_cast<unsigned char>(c)); };
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) {
      add_literal(pattern[++at]);
    } else if (pattern[at] == '{') {
      add_literal('{');
    } else if (pattern[at] == '[') {
      const std::size_t first = at + (pattern.substr(at).starts_with("[^") ? 2 : 1);
      const std::size_t end = std::min(pattern.find(']', first + 1), pattern.size());
      perl += pattern.substr(at, first - at);
      for (at = first; at < end; ++at) {
        if (pattern[at] == '-') {
          perl += '-';
        } else {
          add_literal(pattern[at]);
        }
      }
      perl += pattern.substr(end, 1);
    } else {
      perl += pattern[at];
    }
  }
  return perl;
}

/// For the result of `in_perl_dialect`. Perl's extras, such as ".*?" and "(?i)", are faults to CMake.
bool is_valid_for_cmake(std::string_view perl) {
  struct Group {
    bool branch_has_width = false;
    bool earlier_branches_have_width = true;
  };
  constexpr std::string_view repeats = "*+?";
  constexpr std::size_t escape_size = 4;
  std::vector<Group> open(1);
  for (std::size_t at = 0; at < perl.size(); ++at) {
    const char atom = perl[at];
    bool has_width = atom != '^' && atom != '$';
    if (repeats.find(atom) != std::string_view::npos) return false;
    if (atom == '(') {
      open.emplace_back();
      continue;
    }
    if (atom == '|') {
      open.back().earlier_branches_have_width &= std::exchange(open.back().branch_has_width, false);
      continue;
    }
    if (atom == ')') {
      has_width = open.back().earlier_branches_have_width && open.back().branch_has_width;
      open.pop_back();
    }
    if (atom == '[') at = perl.find(']', at);
    if (atom == '\\') at += escape_size - 1;
    if (open.empty() || at >= perl.size()) return false;
    const char repeat = at + 1 < perl.size() && repeats.find(perl[at + 1]) != std::string_view::npos ? perl[++at] : ' ';
    if (!has_width && (repeat == '*' || repeat == '+')) return false;
    open.back().branch_has_width |= has_width && repeat != '*' && repeat != '?';
  }
  return open.size() == 1;
}

[[noreturn]] void fail(const std::string& pattern, int code) {
  std::string cause(256, '\0');
  cause.resize(std::max(pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size()), 0));
  throw Error(fmt::format("the regular expression \"{}\" cannot be used: {}", pattern, cause));
}

bool matches(const std::string& pattern, std::string_view text) {
  const std::string perl = in_perl_dialect(pattern);
  if (!is_valid_for_cmake(perl)) return false;
  int error = 0;
  PCRE2_SIZE offset = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(perl.data()), perl.size(), PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &error,
                    &offset, nullptr),
      pcre2_code_free);
  if (!code) fail(pattern, error);
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(pcre2_match_data_create(1, nullptr),
                                                                            pcre2_match_data_free);
  const int found =
      pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0, data.get(), nullptr);
  if (found < 0 && found != PCRE2_ERROR_NOMATCH) fail(pattern, found);
  return found >= 0;
}

}  // namespace

bool cmake_can_compile(std::string_view pattern) { return is_valid_for_cmake(in_perl_dialect(pattern)); }

std::size_t count_groups(std::string_view pattern) {
  return static_cast<std::size_t>(std::ranges::count(in_perl_dialect(pattern), '('));
}

std::optional<std::string> first_match(std::span<const std::string> patterns, std::string_view text) {
  for (const std::string& pattern : patterns) {
    if (matches(pattern, text)) return pattern;
  }
  return std::nullopt;
}

}  // namespace muster::ctest
