#include "runners/googletest/printed_transcript.h"

#include <fmt/core.h>

#include <algorithm>

#include "runners/googletest/markers.h"

namespace muster::googletest {
namespace {

constexpr std::size_t longest_marked_line = std::size_t{64} * 1024;
constexpr std::string_view suite_banner = "[----------] ";

/// Nothing if the program died before it had written all of it.
std::optional<std::vector<ReportedTest>> read_whole_report(const fs::path& report) {
  try {
    // GoogleTest 1.12 leaves out the comma before a failure that belongs to no test.
    return read_json_report(replace_all(read_file(report), "}    {\r\n", "},{"));
  } catch (const Error&) {
    return std::nullopt;
  }
}

TestResult result_of(const ReportedTest& test) {
  if (test.failures.empty()) return {test.skipped ? Outcome::skipped : Outcome::passed, test.duration_s};
  return {Outcome::failed, test.duration_s, std::string(trim(test.failures))};
}

}  // namespace

PrintedTranscript::PrintedTranscript(Batch& batch, const std::vector<std::size_t>& indexes)
    : batch_(batch), expected_(indexes_by_name(batch, indexes)) {}

void PrintedTranscript::add(std::string_view output) {
  unread_ += output;
  std::string_view rest = unread_;
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    on_line(rest.substr(0, end + 1));
    rest.remove_prefix(end + 1);
  }
  const std::size_t kept = std::min(rest.size(), longest_marked_line);
  pass_on(rest.substr(0, rest.size() - kept));
  unread_.erase(0, unread_.size() - kept);
}

void PrintedTranscript::on_line(std::string_view line) {
  if (current_ && on_end_marker(line, *current_)) return;
  const bool may_move_on = !current_ || started_.at(*current_).has_value();
  const std::size_t marker = may_move_on ? line.rfind(run_marker) : std::string_view::npos;
  const std::size_t banner = may_move_on ? line.rfind(suite_banner) : std::string_view::npos;
  pass_on(line.substr(0, std::min(marker, banner)));
  if (marker != std::string_view::npos) {
    end_test();
    suite_setting_up_.clear();
    const std::string_view name = line.substr(marker + run_marker.size());
    const auto test = expected_.find(name.substr(0, name.size() - 1));
    if (test == expected_.end() || !started_.try_emplace(test->second).second) return;
    current_ = test->second;
    batch_.started(test->second);
  } else if (banner != std::string_view::npos) {
    on_banner(trim(line.substr(banner + suite_banner.size())));
  }
}

bool PrintedTranscript::on_end_marker(std::string_view line, std::size_t index) {
  const std::string& name = case_name(batch_.test(index));
  for (const auto& [marker, outcome] :
       {std::pair(ok_marker, Outcome::passed), std::pair(failed_marker, Outcome::failed),
        std::pair(skipped_marker, Outcome::skipped)}) {
    const std::size_t at = line.find(marker);
    const std::string_view rest = at == std::string_view::npos ? "" : line.substr(at + marker.size());
    if (!rest.starts_with(name) || !contains(" ,\n", rest.substr(name.size(), 1))) continue;
    pass_on(line.substr(0, at));
    if (started_[index] != Outcome::failed) started_[index] = outcome;
    return true;
  }
  return false;
}

/// "2 tests from Cart", "2 tests from Cart (5 ms total)" or "Global test environment tear-down".
void PrintedTranscript::on_banner(std::string_view line) {
  end_test();
  constexpr std::string_view from = " from ";
  const bool starts_suite = contains(line, from) && !line.ends_with(" total)");
  suite_setting_up_ = starts_suite ? line.substr(line.find(from) + from.size()) : "";
  suite_setting_up_.resize(std::min(suite_setting_up_.size(), suite_setting_up_.find(", where ")));
  tearing_down_ = line.ends_with(" tear-down");
}

void PrintedTranscript::pass_on(std::string_view text) {
  if (current_) {
    batch_.printed(*current_, text);
  } else if (!is_banner(trim(text))) {
    outside_.append(text);
  }
}

void PrintedTranscript::end_test() {
  if (current_) batch_.ended(*current_);
  current_.reset();
}

void PrintedTranscript::settle_by_report(const std::vector<ReportedTest>& report, const ProgramEnd& end) {
  std::string outside_failures;
  bool any_ran = false;
  bool any_failed = false;
  for (const ReportedTest& test : report) {
    const std::string name = fmt::format("{}.{}", test.suite, test.name);
    const auto expected = expected_.find(name);
    if (test.name.empty()) {
      outside_failures += test.failures;
    } else if (!test.started.has_value()) {
      batch_.fail("its report does not say which tests ran; on Windows, Muster needs GoogleTest 1.10 or later", {});
      return;
    } else if (expected == expected_.end()) {
      if (*test.started) check_stray_test(batch_, expected_, name);
      if (!test.failures.empty()) batch_.fail(name + " ran unasked, and failed", test.failures);
    } else if (*test.started || test.skipped || !test.failures.empty()) {
      batch_.finished(expected->second, result_of(test));
      any_ran = true;
    }
    any_failed |= !test.failures.empty();
  }
  const std::string outside = outside_.take();
  // Older reports leave out such a failure of a suite, but the printed summary has it.
  if (outside_failures.empty() && contains(outside, ": SetUpTestSuite or TearDownTestSuite\n")) {
    outside_failures = "the output of the suite's tests may say why";
  }
  if (!outside_failures.empty()) {
    batch_.fail(fmt::format("set-up or tear-down failed: {}", trim(outside_failures)), outside);
  } else if (check_ending(batch_, end, any_failed, outside) && !end.status.succeeded()) {
    batch_.doubt_exit_status();
  }
  // A global environment that skips or fails keeps every test from starting.
  if (any_ran) return;
  const Outcome outcome = end.status.succeeded() && !any_failed ? Outcome::skipped : Outcome::not_run;
  for (const ReportedTest& test : report) {
    const auto expected = expected_.find(fmt::format("{}.{}", test.suite, test.name));
    if (expected == expected_.end()) continue;
    batch_.finished(expected->second,
                    {.outcome = outcome, .message = "its global test environment did not let it start"});
  }
}

/// A failure's marker is believed, since running that test again could lose it. Other tests are run again, unless the
/// program died in its tear-down and would only do so once more.
void PrintedTranscript::settle_without_report() {
  for (const auto& [index, outcome] : started_) {
    if (index == current_) continue;
    if (outcome == Outcome::failed) {
      batch_.finished(index, {.outcome = Outcome::failed, .message = "its output says why"});
    } else if (tearing_down_) {
      batch_.finished(index, {.outcome = Outcome::not_run, .message = "its program wrote no report of it"});
    }
  }
}

HostEnd PrintedTranscript::finish(const ProgramEnd& end, const fs::path& report) {
  pass_on(unread_);
  // With a test still running, a report can only be that of a program which the test started.
  if (const auto tests = current_ ? std::nullopt : read_whole_report(report)) {
    settle_by_report(*tests, end);
    return {};
  }
  settle_without_report();
  const std::string how = end.stopped ? "hung" : describe(end.status);
  if (current_ && started_.at(*current_)) {
    const std::string& name = batch_.test(*current_).name;
    batch_.fail(fmt::format("the program {} after {} seemed to end, as in its suite's tear-down", how, name), {});
  }
  if (tearing_down_) {
    batch_.fail(fmt::format("the program {} after its tests had ended, and wrote no report", how), outside_.take());
    return {};
  }
  if (!suite_setting_up_.empty()) blame_set_up(batch_, expected_, suite_setting_up_, end.stopped);
  return {false, describe(end.status), current_ ? "" : outside_.take()};
}

}  // namespace muster::googletest
