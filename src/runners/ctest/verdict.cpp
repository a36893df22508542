#include "runners/ctest/verdict.h"

#include <fmt/core.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>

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

[[noreturn]] void fail(const std::string& pattern, int code) {
  std::string cause(256, '\0');
  cause.resize(std::max(pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size()), 0));
  throw Error(fmt::format("the regular expression \"{}\" cannot be used: {}", pattern, cause));
}

bool matches(const std::string& pattern, std::string_view text) {
  const std::string perl = in_perl_dialect(pattern);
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

/// Why a command counts as failed before WILL_FAIL is applied; empty if it does not.
std::string fault_of(const Entry& entry, const platform::ExitStatus& status, std::string_view output) {
  if (const auto pattern = first_match(entry.list("FAIL_REGULAR_EXPRESSION"), output)) {
    return "its output matches FAIL_REGULAR_EXPRESSION " + *pattern;
  }
  const Strings& required = entry.list("PASS_REGULAR_EXPRESSION");
  if (required.empty()) return status.code == 0 ? "" : "the command " + describe(status);
  return first_match(required, output) ? ""
                                       : "its output does not match PASS_REGULAR_EXPRESSION " + join(required, " or ");
}

}  // namespace

std::optional<std::string> first_match(std::span<const std::string> patterns, std::string_view text) {
  for (const std::string& pattern : patterns) {
    if (matches(pattern, text)) return pattern;
  }
  return std::nullopt;
}

bool is_judged_by_output(const Entry& entry) {
  return entry.has("PASS_REGULAR_EXPRESSION") || entry.has("FAIL_REGULAR_EXPRESSION") ||
         entry.has("SKIP_REGULAR_EXPRESSION");
}

TestResult judge(const Entry& entry, const platform::ExitStatus& status, std::string output) {
  const auto result = [&](Outcome outcome, std::string message) {
    return TestResult{.outcome = outcome, .message = std::move(message), .leaked = status.leaked};
  };
  if (status.signal != 0) return result(Outcome::crashed, "the command " + describe(status));
  // CTest reads whole lines, and ends each with a line feed.
  output = replace_all(std::move(output), "\r\n", "\n");
  if (!output.empty() && !output.ends_with('\n')) output += '\n';

  if (entry.number("SKIP_RETURN_CODE") == status.code)
    return result(Outcome::skipped, "the command " + describe(status));
  if (const auto pattern = first_match(entry.list("SKIP_REGULAR_EXPRESSION"), output)) {
    return result(Outcome::skipped, "its output matches SKIP_REGULAR_EXPRESSION " + *pattern);
  }
  std::string fault = fault_of(entry, status, output);
  if (entry.has("WILL_FAIL")) {
    return fault.empty() ? result(Outcome::failed, "it succeeded, but has WILL_FAIL")
                         : result(Outcome::passed, fault + ", as WILL_FAIL expects");
  }
  const Outcome outcome = fault.empty() ? Outcome::passed : Outcome::failed;
  return result(outcome, std::move(fault));
}

}  // namespace muster::ctest
