#include "runners/cargo/libtest.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

namespace muster::cargo {
namespace {

constexpr std::string_view title_start = "test ";
constexpr std::string_view title_end = " ... ";
constexpr std::string_view summary_start = "test result: ";
constexpr double most_tests = 1e9;
constexpr std::size_t longest_line_held = std::size_t{1} << 20;

std::string_view without_line_end(std::string_view line) { return line.substr(0, line.find_last_not_of("\r\n") + 1); }

/// Takes the first line, with its end if it has one, off `bytes`.
std::string_view take_line(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
  bytes.remove_prefix(line.size());
  return line;
}

/// The harness ends what a test printed with its verdict, and the last test with the list of failures.
std::string without_verdict(std::string output, Outcome outcome) {
  if (outcome == Outcome::skipped) return {};
  const std::string_view verdict = outcome == Outcome::passed ? "ok\n" : "FAILED\n";
  const std::size_t failures = output.rfind(fmt::format("{}\nfailures:\n", verdict));
  output.resize(std::min({failures, output.rfind(verdict), output.size()}));
  return output;
}

std::string reason_for_failure(const std::string& output) {
  const std::size_t panic = output.rfind("panicked at ");
  if (panic == std::string::npos) {
    const std::size_t error = output.rfind("Error: ");
    return error == std::string::npos ? "it failed, and its output does not say why" : output.substr(error);
  }
  const std::size_t end = std::min(output.find("\nnote: run with", panic), output.find("\nstack backtrace:", panic));
  return output.substr(panic, end - panic);
}

/// The harness gives no times on stable Rust, but it starts tests in the order of their names as threads fall idle.
/// `times` has the moment at which it began, and then that at which each case ended.
void time_doc_tests(std::span<CaseResult> cases, const std::vector<Seconds>& times, std::size_t threads) {
  std::vector<std::size_t> starts(cases.size());
  std::iota(starts.begin(), starts.end(), 0);
  std::ranges::stable_sort(starts, {}, [&](std::size_t at) -> const std::string& { return cases[at].name; });
  for (std::size_t turn = 0; turn < starts.size(); ++turn) {
    const std::size_t ended_before = std::min(turn < threads ? 0 : turn - threads + 1, starts[turn]);
    cases[starts[turn]].duration_s = times[starts[turn] + 1] - times[ended_before];
  }
}

}  // namespace

Strings listed_names(const std::string& output) {
  Strings names;
  for (const std::string& text : split(output, '\n')) {
    const std::string_view line = trim(text);
    if (line.ends_with(": test") || line.ends_with(": benchmark")) names.emplace_back(line.substr(0, line.rfind(": ")));
  }
  return names;
}

void CapturedOutputs::add_line(std::string_view line) {
  constexpr std::string_view start = "---- ";
  constexpr std::string_view end = " stdout ----";
  const std::string_view text = without_line_end(line);
  if (text.starts_with(start) && text.substr(start.size()).ends_with(end)) {
    current_ = &outputs_[std::string(text.substr(start.size(), text.size() - start.size() - end.size()))];
  } else if (text == "failures:" || text == "successes:") {
    current_ = nullptr;
  } else if (current_ != nullptr) {
    current_->append(line);
  }
}

std::string CapturedOutputs::take(const std::string& test) {
  const auto found = outputs_.find(test);
  const std::string output = found != outputs_.end() ? found->second.take() : "";
  return output.empty() ? output : fmt::format("{}\n", without_line_end(output));
}

Transcript::Transcript(Batch& batch, const std::vector<std::size_t>& indexes, std::size_t threads)
    : batch_(batch), threads_(threads) {
  for (const std::size_t index : indexes) tests_.push_back({batch.test(index).name, index});
  std::ranges::sort(tests_, {}, &Test::name);
}

void Transcript::add(std::string_view output, std::string_view log) {
  // The log comes first, so that a test has its verdict by the time that its output ends.
  has_begun_ |= !log.empty();
  start_more();
  read_log(log);
  while (!output.empty()) {
    line_ += take_line(output);
    if (threads_ == 1) read_title();
    if (line_.ends_with('\n') || line_.size() > longest_line_held) read_line(std::exchange(line_, {}));
  }
  start_more();
}

void Transcript::start_more() {
  while (has_begun_ && running_.size() < threads_ && started_ < tests_.size()) {
    Test& test = tests_[started_++];
    test.started_at = unix_now();
    running_[test.name] = &test;
    batch_.started(test.index);
  }
}

void Transcript::read_log(std::string_view bytes) {
  while (!bytes.empty()) {
    record_ += take_line(bytes);
    if (record_.ends_with('\n')) read_record();
  }
}

/// A record is "ok NAME", "failed[: REASON] NAME" or "ignored[: REASON] NAME". A reason may have several lines.
void Transcript::read_record() {
  const std::string_view record = without_line_end(record_);
  const std::size_t space = record.rfind(' ');
  const auto running = running_.find(record.substr(space + 1));
  if (space == std::string_view::npos || running == running_.end()) return;
  Test& test = *running->second;
  const std::string_view verdict = record.substr(0, space);
  const std::size_t colon = verdict.find(": ");
  const Seconds now = unix_now();
  TestResult result{.duration_s = now - test.started_at, .heard_at = std::pair(test.started_at, now)};
  if (verdict == "ok") result.outcome = Outcome::passed;
  if (verdict.starts_with("ignored")) result.outcome = Outcome::skipped;
  if (colon != std::string_view::npos) result.message = verdict.substr(colon + 2);
  has_failures_ |= result.outcome == Outcome::failed;
  test.result = std::move(result);
  record_.clear();
  running_.erase(running);
  batch_.ended(test.index);
  start_more();
}

/// "test cart::adds ... " comes before the test runs, and has no line end.
void Transcript::read_title() {
  if (titled_ >= tests_.size() || (titled_ > 0 && !tests_[titled_ - 1].result)) return;
  for (const std::string_view mode : {"", " - should panic"}) {
    const std::string title = fmt::format("{}{}{}{}", title_start, tests_[titled_].name, mode, title_end);
    const std::size_t at = line_.find(title);
    if (at == std::string::npos) continue;
    if (titled_ > 0) report(tests_[titled_ - 1], printed_.take() + line_.substr(0, at));
    line_.erase(0, at + title.size());
    ++titled_;
    has_begun_ = true;
    return;
  }
}

void Transcript::read_line(std::string_view line) {
  has_begun_ |= line.starts_with("running ");
  const bool have_all_ended = started_ == tests_.size() && running_.empty();
  if (have_all_ended && line.starts_with(summary_start)) has_summary_ = true;
  if (threads_ > 1 && have_all_ended) captured_.add_line(line);
  if (captured_.is_in_a_test()) return;
  (titled_ > 0 && !has_summary_ ? printed_ : outside_tests_).append(line);
}

void Transcript::report(Test& test, std::string output) {
  if (!test.result) return batch_.printed(test.index, output);
  TestResult result = *test.result;
  if (threads_ == 1) output = without_verdict(std::move(output), result.outcome);
  if (result.outcome == Outcome::failed && result.message.empty()) result.message = reason_for_failure(output);
  batch_.printed(test.index, output);
  batch_.finished(test.index, std::move(result));
}

Strings Transcript::running() const {
  Strings names;
  for (const auto& [name, test] : running_) names.push_back(name);
  return names;
}

HostEnd Transcript::end(const std::optional<platform::ExitStatus>& status) {
  constexpr int status_for_failed_tests = 101;
  read_line(std::exchange(line_, {}));
  if (titled_ > 0) report(tests_[titled_ - 1], printed_.take());
  for (std::size_t at = titled_; at < started_; ++at) report(tests_[at], captured_.take(tests_[at].name));
  HostEnd end{status && has_summary_, status ? describe(*status) : "", outside_tests_.take()};
  if (!status || !end.orderly) return end;
  if (status->signal != 0 || status->code != (has_failures_ ? status_for_failed_tests : 0))
    batch_.fail(fmt::format("the test program {} after its tests had ended", end.how), end.output);
  return end;
}

DocTests read_doc_tests(const std::string& output, const std::map<std::size_t, Seconds>& arrivals,
                        std::size_t threads) {
  DocTests tests;
  CapturedOutputs captured;
  std::vector<Seconds> times{0};  // Of one harness. There is at least one for each library.
  const auto end_harness = [&] { time_doc_tests(std::span(tests.cases).last(times.size() - 1), times, threads); };
  for (std::string_view rest = output; !rest.empty();) {
    const std::string_view whole_line = take_line(rest);
    captured.add_line(whole_line);
    const std::string_view line = without_line_end(whole_line);
    if (captured.is_in_a_test()) continue;
    const auto arrival = arrivals.lower_bound(output.size() - rest.size());
    const Seconds now = arrival != arrivals.end() ? arrival->second : times.back();
    if (line.starts_with("running ") && (line.ends_with(" test") || line.ends_with(" tests"))) {
      end_harness();
      times = {now};
      const double count = parse_number(split(line, ' ').at(1)).value_or(0);
      tests.announced += static_cast<std::size_t>(std::clamp(count, 0.0, most_tests));
      tests.has_summary = false;
    }
    tests.has_summary |= line.starts_with(summary_start);
    const std::size_t end = line.find(title_end, line.find("(line "));
    if (!line.starts_with(title_start) || end == std::string_view::npos) continue;
    const std::string_view verdict = line.substr(end + title_end.size());
    // After the line number may come a mode, such as " - compile fail".
    const std::string_view name = line.substr(0, std::min(line.rfind(')', end), end) + 1).substr(title_start.size());
    CaseResult& result = tests.cases.emplace_back(CaseResult{std::string(name)});
    if (verdict == "ok") result.outcome = Outcome::passed;
    if (verdict.starts_with("ignored")) result.outcome = Outcome::skipped;
    times.push_back(now);
  }
  end_harness();
  for (CaseResult& result : tests.cases) result.message = trim(captured.take(result.name));
  return tests;
}

}  // namespace muster::cargo
