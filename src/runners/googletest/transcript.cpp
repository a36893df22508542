#include "runners/googletest/transcript.h"

#include <fmt/core.h>

#include <algorithm>

#include "files/glob.h"
#include "runners/googletest/json_report.h"
#include "runners/googletest/markers.h"

namespace muster::googletest {
namespace {

// Output can be ahead of the events by one read, so that much is held back in case it has markers.
constexpr std::size_t held_back = 2 * platform::Stream::read_size;
constexpr std::size_t longest_message = 2 * Capture::kept_at_each_end;

/// One field of "event=TestEnd&passed=1&elapsed_time=0ms".
std::string_view field(std::string_view line, std::string_view key) {
  std::size_t start = line.find(key);
  if (start == std::string_view::npos) return {};
  start += key.size();
  return line.substr(start, line.find('&', start) - start);
}

void add_part(std::string& message, std::string_view line) {
  if (message.size() > longest_message) return;
  if (!message.empty()) message += '\n';
  const std::string file = percent_decode(field(line, "&file="));
  if (!file.empty()) message += fmt::format("{}:{}: ", file, digits_of(field(line, "&line=")));
  message += trim(percent_decode(field(line, "&message=")));
}

}  // namespace

std::string filter_pattern(std::string name) {
  std::ranges::replace_if(name, [](char c) { return contains(":-*\n", {&c, 1}); }, '?');
  return name;
}

IndexesByName indexes_by_name(const Batch& batch, const std::vector<std::size_t>& indexes) {
  IndexesByName named(indexes.size());
  for (const std::size_t index : indexes) named.emplace(case_name(batch.test(index)), index);
  return named;
}

void check_stray_test(Batch& batch, const IndexesByName& expected, const std::string& name) {
  const auto looks_alike = [&](const auto& asked) {
    return !batch.test(asked.second).together.empty() && name_matches(filter_pattern(std::string(asked.first)), name);
  };
  if (std::ranges::any_of(expected, looks_alike)) return;
  batch.fail("the program ran tests that were not asked for; its main must not replace --gtest_filter", name);
}

bool check_ending(Batch& batch, const ProgramEnd& end, bool any_failed, const std::string& output) {
  const platform::ExitStatus& status = end.status;
  if (end.explained) return false;
  if (status.signal == 0 && (status.code == 0 || (any_failed && status.code == 1))) return true;
  batch.fail(fmt::format("the program {} after its tests had ended", describe(status)), output);
  return false;
}

void blame_set_up(Batch& batch, const IndexesByName& expected, const std::string& suite, bool stopped) {
  const std::string prefix = suite + ".";
  std::optional<std::size_t> first;
  for (const auto& [name, index] : expected) {
    if (name.starts_with(prefix)) first = std::min(first.value_or(index), index);
  }
  if (!first) return;
  // A test that is started now has time left, and would be tried again for ever.
  if (stopped) {
    batch.finished(*first, {.outcome = Outcome::timed_out, .message = "the process hung while setting this test up"});
  } else {
    batch.started(*first);
  }
}

Transcript::Transcript(Batch& batch, const std::vector<std::size_t>& indexes)
    : batch_(batch), expected_(indexes_by_name(batch, indexes)) {}

void Transcript::advance() {
  std::string_view rest = events_;
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    on_event(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  events_.erase(0, events_.size() - rest.size());
  if (current_ && current_->ended) close_test(false);
  if (output_.size() - output_used_ > 2 * held_back) pass_output(output_.size() - held_back);
  output_.erase(0, std::exchange(output_used_, 0));
}

void Transcript::on_event(std::string_view line) {
  const std::string_view event = field(line, "event=");
  if (current_ && current_->ended) close_test(true);
  if (event == "TestCaseStart") {
    suite_ = field(line, "&name=");
    suite_started_ = steady_now();
  } else if (event == "TestCaseEnd") {
    suite_started_.reset();
  } else if (event == "TestStart") {
    start_test(fmt::format("{}.{}", suite_, line.substr(line.find("&name=") + 6)));
  } else if (event == "TestPartResult") {
    add_part(current_ ? current_->result.message : outside_messages_, line);
  } else if (event == "TestEnd" && current_) {
    current_->ended = true;
    current_->passed = field(line, "&passed=") == "1";
    current_->result.duration_s = parse_number(digits_of(field(line, "&elapsed_time="))).value_or(0) / 1000;
  } else if (event == "TestProgramStart") {
    program_ended_ = false;
  } else if (event == "TestProgramEnd" && !current_) {
    program_ended_ = true;
    program_passed_ = field(line, "&passed=") == "1";
  }
}

void Transcript::start_test(const std::string& name) {
  // Events from a test's forked child must not hide that the test itself never ended.
  if (current_) return;
  ++tests_started_;
  Current test{.name = name};
  if (suite_started_) {
    test.result.setup_s = steady_now() - *suite_started_;
    batch_.fixture_ran(unix_now() - test.result.setup_s, test.result.setup_s);
  }
  suite_started_.reset();
  if (const auto expected = expected_.find(name); expected != expected_.end()) {
    test.index = expected->second;
    batch_.started(expected->second);
  } else {
    check_stray_test(batch_, expected_, name);
  }

  const std::string marker = fmt::format("{}{}\n", run_marker, name);
  const std::size_t found = output_.find(marker, output_used_);
  test.marked = found != std::string::npos;
  if (test.marked) {
    any_marked_ = true;
    pass_output(found);
    output_used_ += marker.size();
  }
  current_ = std::move(test);
}

/// The end marker is printed just after the end event, so it is certain only once the next event has come.
void Transcript::close_test(bool marker_is_overdue) {
  if (!current_) return;
  Current& test = *current_;
  std::optional<Outcome> outcome = test.passed ? std::optional(Outcome::passed) : std::nullopt;
  const std::string tail = "] " + test.name;
  const std::size_t prefix = ok_marker.size() - 2;
  bool found = false;
  for (std::size_t at = test.marked ? output_.find(tail, output_used_ + prefix) : std::string::npos;
       at != std::string::npos; at = output_.find(tail, at + 1)) {
    const std::string_view marker = std::string_view(output_).substr(at - prefix, ok_marker.size());
    const std::size_t line_end = output_.find('\n', at);
    found = line_end != std::string::npos && contains(" ,\n", {&output_[at + tail.size()], 1}) &&
            (test.passed ? marker == ok_marker : marker == failed_marker || marker == skipped_marker);
    if (!found) continue;
    if (!test.passed) outcome = marker == skipped_marker ? Outcome::skipped : Outcome::failed;
    pass_output(at - prefix);
    output_used_ = line_end + 1;
    break;
  }
  if (!found && test.marked && !marker_is_overdue) return;
  if (!test.marked) pass_output(output_.size());

  any_failed_ |= test.index && outcome == Outcome::failed;
  if (!test.index && outcome == Outcome::failed) {
    batch_.fail(test.name + " ran unasked, and failed", test.result.message);
  }
  if (test.passed) test.result.message.clear();
  test.result.outcome = outcome.value_or(Outcome::failed);
  if (test.index && outcome) {
    batch_.finished(*test.index, std::move(test.result));
  } else if (test.index) {
    batch_.ended(*test.index);
    undecided_[test.name] = {*test.index, std::move(test.result)};
  }
  current_.reset();
}

/// Gives the output up to `end` to the current test, or keeps it as the program's own.
void Transcript::pass_output(std::size_t end) {
  const std::string_view text = std::string_view(output_).substr(output_used_, end - output_used_);
  output_used_ = end;
  if (current_ && current_->index) {
    batch_.printed(*current_->index, text);
    return;
  }
  if (text.empty()) return;
  for (const std::string& line : split(text, '\n')) {
    failure_printed_outside_ |= line.ends_with(": Failure");
    if (!is_banner(line)) outside_.append(line + "\n");
  }
}

/// With no markers, only the report tells a skip from a failure. Without that too, a failure is assumed.
void Transcript::settle_undecided(const fs::path& report) {
  if (undecided_.empty()) return;
  if (program_ended_ && fs::exists(report)) {
    for (const ReportedTest& test : read_json_report(read_file(report))) {
      const auto undecided = undecided_.find(test.suite + "." + test.name);
      if (undecided != undecided_.end() && test.skipped) undecided->second.second.outcome = Outcome::skipped;
    }
  }
  for (auto& [name, test] : undecided_) {
    any_failed_ |= test.second.outcome == Outcome::failed;
    batch_.finished(test.first, std::move(test.second));
  }
}

HostEnd Transcript::finish(const ProgramEnd& end, const fs::path& report) {
  // A set-up that is only now heard of is not what took too long.
  const bool hung_in_set_up = end.stopped && suite_started_;
  advance();
  if (current_ && current_->ended) close_test(true);
  pass_output(output_.size());
  settle_undecided(report);
  std::string outside = outside_.take();
  if (!program_ended_ && suite_started_) blame_set_up(batch_, expected_, suite_, hung_in_set_up);
  // The events do not tell a failure outside the tests from a skip, and a program that died has given no verdict.
  const bool verdict_implies_it = program_ended_ ? !program_passed_ && (!any_failed_ || !any_marked_) : !any_marked_;
  const bool failed_outside = !outside_messages_.empty() && (failure_printed_outside_ || verdict_implies_it) &&
                              !(program_ended_ && program_passed_);
  if (failed_outside) batch_.fail("set-up or tear-down failed: " + outside_messages_, outside);
  if (!program_ended_) return {false, describe(end.status), current_ ? "" : std::move(outside)};
  if (!failed_outside && check_ending(batch_, end, any_failed_, outside)) {
    if (!program_passed_ && !any_failed_) batch_.fail("GoogleTest reported a failure that belongs to no test", outside);
    if (!end.status.succeeded()) batch_.doubt_exit_status();
  }
  // A global environment that skips or fails keeps every test from starting.
  if (tests_started_ == 0 && !outside_messages_.empty()) {
    for (const auto& [name, index] : expected_) {
      batch_.finished(index,
                      {.outcome = program_passed_ ? Outcome::skipped : Outcome::not_run, .message = outside_messages_});
    }
  }
  return {};
}

}  // namespace muster::googletest
