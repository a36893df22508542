#include "load/script/responses/search.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <map>
#include <memory>

#include <fmt/core.h>
#include "base/text.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

// Patterns that hold a user's own values are all different.
constexpr std::size_t most_compiled = 1000;

using Code = std::unique_ptr<pcre2_code, void (*)(pcre2_code*)>;

std::string explain(int error) {
  std::array<PCRE2_UCHAR, 200> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

/// .NET takes the hyphen of [\w-.] for itself.
std::string with_hyphens_escaped(std::string_view pattern) {
  std::string out;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    out += pattern[at];
    if (pattern[at] != '\\' || at + 1 == pattern.size()) continue;
    out += pattern[++at];
    if (contains("wWdDsS", pattern.substr(at, 1)) && pattern.substr(at + 1).starts_with('-')) out += '\\';
  }
  return out;
}

/// PCRE2 looks behind only by a fixed length. At the start of a pattern, matching as little as can be and then
/// forgetting it with \K finds the same.
std::string with_lookbehind_consumed(const std::string& pattern) {
  constexpr std::string_view opening = "(?<=";
  if (!pattern.starts_with(opening)) return pattern;
  bool in_class = false;
  for (std::size_t at = opening.size(), depth = 1; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    in_class = pattern[at] == '[' || (in_class && pattern[at] != ']');
    if (!in_class && pattern[at] == '(') ++depth;
    if (in_class || pattern[at] != ')' || --depth > 0) continue;
    const std::string behind = pattern.substr(opening.size(), at - opening.size());
    return fmt::format("(?U:{})\\K{}", replace_all(replace_all(behind, "*?", "*"), "+?", "+"), pattern.substr(at + 1));
  }
  return pattern;
}

const pcre2_code* compiled(const Search& search) {
  thread_local std::map<std::pair<std::string, std::uint32_t>, Code> known;
  // ALT_BSUX reads \u0041 as .NET does.
  const std::uint32_t options =
      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | (search.ignore_case ? PCRE2_CASELESS : 0U) |
      (search.is_regex ? PCRE2_UCP | PCRE2_ALT_BSUX | (search.multiline ? PCRE2_MULTILINE : 0U) : PCRE2_LITERAL);
  auto key = std::pair(search.pattern, options);
  if (const auto found = known.find(key); found != known.end()) return found->second.get();
  int error = 0;
  std::size_t offset = 0;
  const auto compile = [&](const std::string& pattern) {
    return Code(
        pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), options, &error, &offset, nullptr),
        pcre2_code_free);
  };
  Code code = compile(search.pattern);
  if (!code) code = compile(with_hyphens_escaped(search.pattern));
  if (!code) code = compile(with_lookbehind_consumed(with_hyphens_escaped(search.pattern)));
  if (!code) throw StepError("bad regular expression: " + explain(error));
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
  if (known.size() == most_compiled) known.clear();
  return known.emplace(std::move(key), std::move(code)).first->second.get();
}

}  // namespace

std::optional<Match> find(const Search& search, std::string_view text, std::size_t from) {
  if (from > text.size()) return std::nullopt;
  if (!search.is_regex && !search.ignore_case) {
    const std::size_t begin = text.find(search.pattern, from);
    if (begin == std::string_view::npos) return std::nullopt;
    return Match{begin, begin + search.pattern.size(), text.substr(begin, search.pattern.size())};
  }
  thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
      pcre2_match_data_create(2, nullptr), pcre2_match_data_free);
  const auto match = [&](std::uint32_t options) {
    return pcre2_match(compiled(search), reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()), text.size(),
                       from, options, data.get(), nullptr);
  };
  int groups = match(0);
  if (groups == PCRE2_ERROR_JIT_STACKLIMIT) groups = match(PCRE2_NO_JIT);
  if (groups == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (groups < 0) throw StepError("a regular expression gave up: " + explain(groups));
  const std::size_t* ends = pcre2_get_ovector_pointer(data.get());
  const std::size_t* value = groups != 1 && ends[2] != PCRE2_UNSET ? ends + 2 : ends;
  return Match{ends[0], ends[1], text.substr(value[0], value[1] - value[0])};
}

}  // namespace muster::load
