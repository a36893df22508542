#include "runners/ctest/verdict.h"

#include "runners/ctest/expressions.h"

namespace muster::ctest {
namespace {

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
