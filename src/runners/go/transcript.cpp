#include "runners/go/transcript.h"

#include <fmt/core.h>

namespace muster::go {
namespace {

constexpr char marker_start = '\x16';
constexpr std::size_t longest_marker = std::size_t{1} << 20;

/// Newer versions of Go frame each error with these two.
std::string without_framing(std::string text) {
  std::erase_if(text, [](char c) { return c == '\x0e' || c == '\x0f'; });
  return text;
}

}  // namespace

Transcript::Transcript(Batch& batch, const std::vector<std::size_t>& indexes) : batch_(batch) {
  for (const std::size_t index : indexes) tests_[batch.test(index).name].index = index;
}

void Transcript::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find_first_of(is_in_marker_ ? std::string_view("\n\x16") : "\x16");
    if (is_in_marker_) {
      marker_ += bytes.substr(0, end);
    } else {
      print(bytes.substr(0, end));
    }
    if (end == std::string_view::npos) break;
    if (is_in_marker_ && bytes[end] == '\n') read_marker(marker_);
    if (is_in_marker_ && bytes[end] == marker_start) print(marker_);
    marker_.clear();
    is_in_marker_ = bytes[end] == marker_start;
    bytes.remove_prefix(end + 1);
  }
  if (marker_.size() > longest_marker) {
    print(std::exchange(marker_, {}));
    is_in_marker_ = false;
  }
}

void Transcript::print(std::string_view text) {
  has_panicked_ |= ending_ != nullptr && contains(text, "panic: ");
  if (!text.empty()) (speaker_ != nullptr ? speaker_->outputs[subtest_] : outside_tests_).append(text);
}

void Transcript::speak_for(std::string_view name) {
  const std::size_t slash = name.find('/');
  const auto test = tests_.find(name.substr(0, slash));
  speaker_ = test != tests_.end() && !test->second.result ? &test->second : nullptr;
  subtest_ = slash == std::string_view::npos ? "" : name.substr(slash + 1);
}

void Transcript::read_marker(std::string_view line) {
  line = trim(line);
  has_markers_ = true;
  if (line == "PASS" || line == "FAIL") {
    report_result();
    has_summary_ = true;
    summary_failed_ |= line == "FAIL";
    speaker_ = nullptr;
    return;
  }
  const bool is_result = line.starts_with("--- ");
  if (!is_result && !line.starts_with("=== ")) return print(fmt::format("{}\n", line));
  line.remove_prefix(4);
  const std::string_view word = line.substr(0, line.find_first_of(" :"));
  const std::string_view rest = trim(line.substr(std::min(word.size() + 1, line.size())));
  if (is_result) return read_result(word, rest);
  if (word != "RUN" && word != "CONT" && word != "PAUSE" && word != "NAME") return;
  report_result();
  speak_for(rest);
  if (speaker_ == nullptr || !subtest_.empty() || word == "NAME") return;
  speaker_->is_running = word != "PAUSE";
  if (speaker_->is_running) {
    batch_.started(speaker_->index);
  } else {
    batch_.ended(speaker_->index);
  }
}

/// `rest` is as in "TestTotals/empty (0.01s)".
void Transcript::read_result(std::string_view word, std::string_view rest) {
  const std::size_t space = rest.rfind(" (");
  if (space == std::string_view::npos || !rest.ends_with("s)")) return;
  if (word != "PASS" && word != "FAIL" && word != "SKIP") return;
  report_result();
  speak_for(rest.substr(0, space));
  if (speaker_ == nullptr) {
    // A test may run the program again and print what that said, which must not hide its own failure.
    const auto test = tests_.find(rest.substr(0, space));
    if (word == "FAIL" && test != tests_.end() && test->second.result.value_or(TestResult()).outcome != Outcome::failed)
      batch_.fail(test->first + " failed after it had been reported as passed", {});
    return;
  }
  Outcome outcome = word == "PASS" ? Outcome::passed : Outcome::skipped;
  if (word == "FAIL") outcome = Outcome::failed;
  const Seconds duration_s = parse_number(rest.substr(space + 2, rest.size() - space - 4)).value_or(0);
  if (subtest_.empty()) {
    speaker_->result = TestResult{.outcome = outcome, .own_outcome = outcome};
    ending_ = speaker_;
    if (outcome != Outcome::failed) return report_result();
    speaker_->result->duration_s = duration_s;
    batch_.ended(speaker_->index);
    return;
  }

  CaseResult result{subtest_, outcome, duration_s, without_framing(speaker_->outputs[subtest_].take())};
  speaker_->outputs.erase(std::exchange(subtest_, {}));
  if (outcome == Outcome::passed) std::swap(result.message, result.output);
  speaker_->has_failed_subtest |= outcome == Outcome::failed;
  batch_.case_finished(speaker_->index, result);
}

std::string Transcript::take_output(Test& test) {
  std::string text;
  for (auto& [subtest, output] : std::exchange(test.outputs, {})) text += output.take();
  return without_framing(std::move(text));
}

void Transcript::report_result() {
  Test* const test = std::exchange(ending_, nullptr);
  has_panicked_ = false;
  if (test == nullptr || !test->result) return;
  TestResult result = *test->result;
  std::string output = take_output(*test);
  has_failures_ |= result.outcome == Outcome::failed;
  // Go does not say which lines are errors, so a test that printed anything may have failed by itself.
  result.failed_for_cases = test->has_failed_subtest && output.empty();
  if (result.outcome == Outcome::passed) {
    batch_.printed(test->index, output);
  } else {
    result.message = result.failed_for_cases ? "a subtest failed" : std::move(output);
  }
  test->is_running = false;
  if (speaker_ == test) speaker_ = nullptr;
  batch_.finished(test->index, std::move(result));
}

Strings Transcript::running() const {
  Strings names;
  for (const auto& [name, test] : tests_) {
    if (test.is_running) names.push_back(name);
  }
  return names;
}

HostEnd Transcript::end(const std::optional<platform::ExitStatus>& status) {
  if (!status || !has_panicked_) report_result();
  if (ending_ != nullptr) batch_.started(ending_->index);
  // A TestMain may decide that its tests cannot run here, and `go test` then passes the package.
  const bool is_called_off = status && status->succeeded() && !has_markers_;
  HostEnd end{is_called_off || (status && has_summary_), status ? describe(*status) : "", outside_tests_.take()};
  const bool has_several_suspects = ending_ == nullptr && running().size() > 1;
  for (auto& [name, test] : tests_) {
    // A panic names its test as failed, which clears those that ran beside it.
    if (ending_ != nullptr && ending_ != &test && std::exchange(test.is_running, false)) batch_.ended(test.index);
    const std::string output = take_output(test);
    batch_.printed(test.index, output);
    // The process's last words go to whichever test spoke last.
    if (test.is_running && has_several_suspects) end.output += output;
    if (is_called_off)
      batch_.finished(test.index, {.outcome = Outcome::skipped, .message = "TestMain ran no tests\n" + end.output});
  }
  if (status && end.orderly) check_status(*status, end);
  return end;
}

void Transcript::check_status(const platform::ExitStatus& status, const HostEnd& end) {
  const bool is_explained =
      has_failures_ ? status.signal == 0 && status.code <= 1 : status.succeeded() && !summary_failed_;
  if (!is_explained) {
    batch_.fail(status.succeeded() ? "the test program failed outside its tests"
                                   : fmt::format("the test program {} after its tests had ended", end.how),
                end.output);
  } else if (has_failures_) {
    batch_.doubt_exit_status();
  }
}

}  // namespace muster::go
