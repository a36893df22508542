#include "agent/execution/case_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/capture.h"

namespace muster {
namespace {

constexpr std::size_t longest_case_name = 400;
constexpr std::size_t most_bytes_of_case_text = std::size_t{16} << 20;
constexpr std::size_t shortest_case_message = 200;

std::string both_ends_of(std::string_view text) {
  Capture capture;
  capture.append(text);
  return capture.take();
}

}  // namespace

void CaseList::add(const TestCase& test, const CaseResult& result) {
  outcome_ = weightier(outcome_, result.outcome);
  has_overflowed_ |= cases_.size() == most_cases_in_a_test;
  if (has_overflowed_) return;

  const std::string wanted = test.case_separator + valid_utf8(result.name.substr(0, longest_case_name));
  std::string suffix = wanted;
  // The empty suffix stands for the test itself.
  while (suffix.empty() || !uses_of_name_.try_emplace(suffix, 1).second)
    suffix = fmt::format("{} ({})", wanted, ++uses_of_name_[wanted]);
  CaseAttempt ended{std::move(suffix), result.outcome, std::max(result.duration_s, 0.0)};
  std::size_t& bytes = is_failure(result.outcome) ? failing_bytes_ : other_bytes_;
  if (bytes < most_bytes_of_case_text) {
    ended.message = both_ends_of(result.message);
    ended.output = both_ends_of(result.output);
    bytes += ended.message.size() + ended.output.size();
  } else {
    ended.message = valid_utf8(result.message.substr(0, shortest_case_message));
    if (!result.output.empty()) ended.output = "[left out: the test's other cases have printed 16 MiB]\n";
  }
  if (is_failure(ended.outcome) && failures_.size() < Capture::kept_at_each_end)
    failures_ += fmt::format("\n{}\n{}", ended.message, ended.output);
  cases_.push_back(std::move(ended));
}

void CaseList::move_into(Attempt& attempt, const TestResult& result) {
  if (cases_.empty()) return;
  const bool cases_explain = is_failure(outcome_) && !outweighs(result.outcome, outcome_);
  const bool failed_apart = is_failure(result.outcome) && !cases_explain;
  attempt.own_outcome = result.own_outcome.value_or(failed_apart ? result.outcome : Outcome::not_run);
  if (failed_apart) attempt.own_outcome = weightier(attempt.own_outcome, result.outcome);
  attempt.failed_for_cases = result.failed_for_cases && cases_explain;
  attempt.outcome = weightier(attempt.own_outcome, outcome_);
  attempt.cases = std::move(cases_);
}

}  // namespace muster
