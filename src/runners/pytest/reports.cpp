#include "runners/pytest/reports.h"

#include <algorithm>

namespace muster::pytest {

void Reports::add(const Message& report) {
  const std::string& phase = report.text(0);
  const std::string& outcome = report.text(1);
  if (outcome == "failed") {
    if (failed_) failures_ += "\n\n";
    if (phase == "setup") failures_ += "Error in set-up: ";
    if (phase == "teardown") failures_ += "Error in tear-down: ";
    failures_ += report.text(2);
    failed_ = true;
    failed_by_itself_ |= phase != "subtests";
  } else if (outcome == "rerun") {
    ++reruns_;
  } else if (outcome == "passed" && phase == "call") {
    called_ = true;
  } else if (outcome == "skipped") {
    skipped_ = true;
    skip_reason_ = report.text(2);
  }
}

CaseResult Reports::add_subtest(const Message& subtest) {
  // A plugin's own word, such as "rerun", is no pass.
  const Outcome outcome = outcome_named(subtest.text(1)).value_or(Outcome::skipped);
  subtest_failed_ |= is_failure(outcome);
  return {subtest.text(0), outcome, subtest.number(2), subtest.text(3), subtest.text(4)};
}

TestResult Reports::result(const Message& finished) const {
  // Shared fixtures are paid for by whichever test comes first, which says nothing of that test's own length.
  const Seconds group_setup_s = finished.number(1);
  const Seconds own_s = std::max(0.0, finished.number(0) - group_setup_s - finished.number(2));
  TestResult result{.outcome = Outcome::failed, .duration_s = own_s, .setup_s = group_setup_s};
  if (failed_) {
    result.message = failures_;
  } else if (called_) {
    result.outcome = Outcome::passed;
    if (reruns_ > 0) result.message = "passed after " + counted(reruns_, "rerun") + " by a pytest plugin";
  } else if (skipped_) {
    result.outcome = Outcome::skipped;
    result.message = skip_reason_;
  } else {
    result.message = "pytest went past this test without running it or skipping it.";
  }
  // pytest counts a test beside its subtests, and may call it passed although one of those failed.
  result.own_outcome = result.outcome;
  result.failed_for_cases = failed_ && !failed_by_itself_;
  if (subtest_failed_) result.outcome = Outcome::failed;
  return result;
}

}  // namespace muster::pytest
