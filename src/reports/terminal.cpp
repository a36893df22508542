#include "reports/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "reports/reuse_tally.h"
#include "reports/run_presenter.h"

namespace muster {
namespace {

constexpr std::size_t all_lines = std::numeric_limits<std::size_t>::max();
constexpr std::size_t lines_as_it_happens = 200;
constexpr std::size_t lines_at_the_end = 40;
constexpr std::size_t failures_in_full = 20;
constexpr std::size_t predecessors_named = 3;
constexpr std::size_t bar_width = 20;
constexpr Seconds longest_silence_s = 30;

struct Look {
  std::string_view label;
  Colour colour;
  std::string_view counted_as;
};

constexpr std::array<Look, outcome_names.size()> looks{{{"NOT RUN", Colour::yellow, "not run"},
                                                        {"SKIP", Colour::yellow, "skipped"},
                                                        {"PASS", Colour::green, "passed"},
                                                        {"FLAKY", Colour::yellow, "flaky"},
                                                        {"FAIL", Colour::red, "failed"},
                                                        {"TIMEOUT", Colour::red, "timed out"},
                                                        {"CRASH", Colour::red, "crashed"}}};

const Look& look_of(Outcome outcome) { return looks.at(static_cast<std::size_t>(outcome)); }

std::string first_line(const std::string& text) { return printable_line(text.substr(0, text.find('\n'))); }

/// Many frameworks print their message themselves, give or take the way they write a "file:line: " before it.
bool is_repeated_in(const std::string& output, const std::string& message) {
  return std::ranges::all_of(split(message, '\n'), [&](const std::string& line) {
    const std::size_t place_end = line.find(": ");
    return contains(output, line) || (place_end != std::string::npos && contains(output, line.substr(0, place_end)) &&
                                      contains(output, line.substr(place_end + 2)));
  });
}

}  // namespace

void Terminal::print_labelled(Colour colour, std::string_view label, std::string_view text) {
  screen_.print(fmt::format("{} {}", screen_.paint(colour, fmt::format("{:>10}", label)), text));
  last_line_at_ = steady_now();
}

void Terminal::announce() {
  if (std::exchange(announced_, true) || view_.run.id == 0) return;
  print_labelled(Colour::green, "Run", fmt::format("{}: {}", view_.run.id, printable_line(view_.run.title)));
}

void Terminal::print_result(const TestView& test, Colour colour, std::string_view label, const Attempt& attempt) {
  announce();
  std::string text = fmt::format("[{:8.3f}s] ", attempt.duration_s);
  if (view_.sources.front().name != view_.sources.back().name) {
    text += screen_.paint(Colour::dim, printable_line(view_.sources[test.source].name)) + " ";
  }
  text += screen_.paint(Colour::bold, printable_line(view_.title(test)));
  if (remote_ && !attempt.agent.empty()) text += screen_.paint(Colour::dim, " on " + printable_line(attempt.agent));
  if (attempt.outcome == Outcome::skipped && !attempt.message.empty()) text += ": " + first_line(attempt.message);
  if (attempt.leaked) text += " (leaked processes, which were killed)";
  if (attempt.reused_from != 0) text += fmt::format(" (reused from run {})", attempt.reused_from);
  if (test.listed.quarantined && is_failure(attempt.outcome)) text += " (quarantined)";
  print_labelled(colour, label, text);
}

void Terminal::print_verdict(const TestView& test, const Attempt& attempt) {
  const Look& look = look_of(test.outcome());
  print_result(test, test.listed.quarantined ? Colour::yellow : look.colour, look.label, attempt);
}

void Terminal::print_block(std::string_view text, std::size_t most_lines) {
  if (trim(text).empty()) return;
  Strings lines = split(printable(text.substr(0, text.find_last_not_of("\r\n") + 1)), '\n');
  if (lines.size() > most_lines) {
    const auto head = lines.begin() + static_cast<std::ptrdiff_t>(most_lines / 4);
    const std::size_t dropped = lines.size() - most_lines + 1;
    *head = fmt::format("[... {} lines omitted; --verbose and the reports have them ...]", dropped);
    lines.erase(head + 1, head + static_cast<std::ptrdiff_t>(dropped));
  }
  const std::string margin = screen_.paint(Colour::dim, "         | ");
  for (const std::string& line : lines) screen_.print(margin + line);
}

void Terminal::print_evidence(const Attempt& attempt, std::size_t most_lines) {
  if (detail_ == Detail::verbose) most_lines = all_lines;
  print_block(attempt.output, most_lines);
  if (!is_repeated_in(attempt.output, attempt.message)) print_block(trim(attempt.message), most_lines);
}

void Terminal::attempt_ended(TestId id) {
  const TestView& test = view_.tests[id];
  if (test.attempts.size() > 1) print_earlier_try(test, test.attempts.size() - 1);
}

void Terminal::print_earlier_try(const TestView& test, std::size_t number) {
  const Attempt earlier = view_.attempt_in_full(test.attempts[number - 1]);
  // An attempt in which only cases failed is shown with those.
  if (!is_failure(earlier.outcome)) return;
  print_result(test, Colour::yellow, fmt::format("TRY {}", number), earlier);
  print_evidence(earlier, lines_at_the_end);
}

void Terminal::test_settled(TestId id) {
  const TestView& test = view_.tests[id];
  if (test.cases.empty()) print_settled(test);
  for (const TestView& one : test.cases) {
    for (std::size_t number = 1; !one.parent.empty() && number < one.attempts.size(); ++number)
      print_earlier_try(one, number);
    print_settled(one);
  }
}

void Terminal::print_settled(const TestView& test) {
  const Outcome outcome = test.outcome();
  if (outcome == Outcome::not_run && detail_ != Detail::verbose) return;
  const bool leaked = !test.attempts.empty() && view_.attempt(test.attempts.back()).leaked;
  if (is_reused(view_, test) && detail_ != Detail::verbose) return;
  const bool shows_all = detail_ == Detail::verbose || (detail_ == Detail::normal && !screen_.is_live());
  if (!is_failure_or_flaky(outcome) && !leaked && !shows_all) return;
  const Attempt attempt =
      outcome == Outcome::flaky ? view_.attempt_in_full(test.attempts.back()) : view_.evidence(test);
  print_verdict(test, attempt);
  if (is_failure(outcome) || detail_ == Detail::verbose) print_evidence(attempt, lines_as_it_happens);
}

void Terminal::print_problem(const Problem& problem) {
  announce();
  const std::size_t line_end = std::min(problem.message.find('\n'), problem.message.size());
  std::string text = first_line(problem.message);
  if (!problem.source.empty()) text = fmt::format("{}: {}", printable_line(problem.source), text);
  if (remote_ && !problem.agent.empty() && !contains(problem.message, problem.agent)) {
    text += screen_.paint(Colour::dim, " on " + printable_line(problem.agent));
  }
  const bool is_note = problem.severity == Severity::note;
  print_labelled(is_note ? Colour::yellow : Colour::red, is_note ? "Note" : "ERROR", text);
  print_evidence({.message = problem.message.substr(line_end), .output = problem.output}, lines_as_it_happens);
}

std::string Terminal::counts() const {
  Strings parts;
  for (const Outcome outcome : {Outcome::passed, Outcome::flaky, Outcome::failed, Outcome::crashed, Outcome::timed_out,
                                Outcome::skipped, Outcome::not_run}) {
    if (view_.tally()[outcome] > 0 || outcome == Outcome::passed) {
      parts.push_back(fmt::format("{} {}", view_.tally()[outcome], look_of(outcome).counted_as));
    }
  }
  return join(parts, ", ");
}

Strings Terminal::status(const Progress& progress) const {
  const std::size_t done = view_.tally().total();
  const std::size_t filled = done * bar_width / std::max<std::size_t>(view_.result_count(), 1);
  std::string line =
      fmt::format("{:>10} [{:>9}] ", view_.tests.empty() && !progress.runs_unlisted ? "Listing" : "Running",
                  format_duration(steady_now() - began_));
  const bool knows_total = !view_.tests.empty() && !progress.runs_unlisted;
  if (screen_.is_live() && knows_total) line += fmt::format("[{:{}}] ", std::string(filled, '='), bar_width);
  Strings parts;
  if (knows_total) parts.push_back(fmt::format("{}/{}", done, view_.result_count()));
  if (progress.runs_unlisted) parts.push_back(fmt::format("{} done", done));
  if (view_.tally().failures() > 0) parts.push_back(fmt::format("{} failed", view_.tally().failures()));
  if (!progress.waiting_for.empty()) parts.push_back("waiting for " + printable_line(progress.waiting_for));
  if (progress.left_s && *progress.left_s >= 1) parts.push_back(format_duration(*progress.left_s) + " left");
  if (remote_ && progress.busy_agents > 0) parts.push_back(counted(progress.busy_agents, "agent") + " busy");
  Strings lines{line + join(parts, ", ")};
  for (const RunningTest& running : progress.longest_running) {
    const std::string title =
        running.test < view_.tests.size() ? view_.title(view_.tests[running.test]) : running.unlisted_name;
    if (title.empty()) continue;
    lines.push_back(fmt::format("{:10} [{:>9}] {}{}", "", format_duration(running.for_s),
                                remote_ ? printable_line(running.agent) + "  " : "", printable_line(title)));
  }
  return lines;
}

void Terminal::update(const std::optional<Progress>& progress) {
  if (view_.presenter) return view_.presenter->show_progress(view_, progress, screen_);
  announce();
  for (; problems_shown_ < view_.problems.size(); ++problems_shown_) {
    // The summary is about to show the errors.
    const Problem& problem = view_.problems[problems_shown_];
    if (!view_.end || problem.severity == Severity::note) print_problem(problem);
  }
  if (!progress || view_.end) {
    screen_.flush();
    return;
  }
  // In a log, a wait is worth a line as soon as it is more than a moment.
  const bool is_new_wait = !progress->waiting_for.empty() && progress->waiting_for != wait_shown_;
  if (!screen_.is_live() && steady_now() - last_line_at_ > (is_new_wait ? 1 : longest_silence_s)) {
    wait_shown_ = progress->waiting_for;
    for (const std::string& line : status(*progress)) screen_.print(line);
    last_line_at_ = steady_now();
  }
  screen_.flush(screen_.is_live() ? status(*progress) : Strings());
}

void Terminal::print_replay_hint(const TestView& test) {
  const std::optional<AttemptId> id = view_.evidence_id(test);
  if (!id || view_.count_before(*id) == 0) return;
  Strings names;
  for (const TestId earlier : view_.tests_before(*id, predecessors_named))
    names.push_back(view_.tests[earlier].listed.name);
  const std::size_t others = view_.count_before(*id) - names.size();
  const std::string after = join(names, ", ") + (others > 0 ? fmt::format(" and {} before those", others) : "");
  print_labelled(Colour::dim, "after", printable_line(after) + ", in one process");
  if (view_.run.id == 0) return;
  print_labelled(Colour::dim, "replay",
                 printable_line(fmt::format("muster runs replay {}{} {} [--alone]", remote_ ? "--remote " : "",
                                            view_.run.id, shell_quote(view_.title(view_.tests[test.id])))));
}

void Terminal::print_failures(const Precedents& precedents) {
  std::size_t shown = 0;
  for (const TestView& test : view_.results()) {
    if (!is_failure_or_flaky(test.outcome())) continue;
    const Attempt attempt = view_.evidence(test);
    print_verdict(test, attempt);
    if (precedents.contains(&test)) print_labelled(Colour::dim, "history", printable_line(precedents.at(&test)));
    if (!is_failure(test.outcome()) || (++shown > failures_in_full && detail_ != Detail::verbose)) continue;
    print_evidence(attempt, lines_at_the_end);
    for (const std::string& path : view_.artifacts_of(test)) print_labelled(Colour::dim, "file", printable_line(path));
    print_replay_hint(test);
  }
}

void Terminal::print_why_hint() {
  if (view_.run.id == 0 || view_.exit_code() != ExitCode::failed) return;
  for (const TestView& test : view_.results()) {
    if (test.listed.quarantined || !is_failure_or_flaky(test.outcome())) continue;
    print_labelled(Colour::dim, "why",
                   printable_line(fmt::format("muster runs why {}{} {}", remote_ ? "--remote " : "", view_.run.id,
                                              shell_quote(view_.title(test)))));
    return;
  }
}

void Terminal::print_not_run() {
  std::map<std::string, std::vector<const TestView*>> by_reason;
  for (const TestView& test : view_.results()) {
    if (test.verdict == Outcome::not_run) by_reason[test.reason].push_back(&test);
  }
  for (const auto& [reason, tests] : by_reason) {
    const std::string which = tests.size() == 1 ? view_.title(*tests.front()) : counted(tests.size(), "test");
    print_labelled(Colour::yellow, "NOT RUN", fmt::format("{}: {}", printable_line(which), first_line(reason)));
  }
}

void Terminal::summarise(const Precedents& precedents) {
  if (view_.presenter) return view_.presenter->show_summary(view_, screen_);
  update(std::nullopt);
  screen_.print(screen_.paint(Colour::dim, "----------"));
  print_failures(precedents);
  const std::vector<Problem> errors = view_.end ? view_.errors() : std::vector<Problem>();
  for (const Problem& error : errors) print_problem(error);
  print_not_run();
  print_why_hint();
  if (const auto reuse = reuse_tally_of(view_)) print_labelled(Colour::cyan, "Changed", describe(*reuse));

  const ExitCode code = view_.exit_code();
  const std::map<ExitCode, Look> endings{{ExitCode::passed, {"Passed", Colour::green}},
                                         {ExitCode::failed, {"Failed", Colour::red}},
                                         {ExitCode::no_tests, {"No tests", Colour::yellow}},
                                         {ExitCode::cancelled, {"Cancelled", Colour::yellow}}};
  const Look ending =
      endings.contains(code) ? endings.at(code) : Look{view_.end ? "Incomplete" : "Running", Colour::yellow};
  std::string text = code == ExitCode::no_tests && view_.tests.empty()
                         ? "none was found, or the filter selects none"
                         : fmt::format("{}: {}", counted(view_.result_count(), "test"), counts());
  const auto quarantined = std::ranges::count_if(
      view_.results(), [](const TestView& test) { return is_failure(test.outcome()) && test.listed.quarantined; });
  if (quarantined > 0) text += fmt::format(" ({} quarantined)", quarantined);
  if (!errors.empty()) text += "; " + counted(errors.size(), "error");
  if (view_.sharded) text += fmt::format(" (shard {} of {})", view_.sharded->index, view_.sharded->count);
  const Seconds took_s = view_.end ? view_.end->duration_s : unix_now() - view_.run.created_at;
  print_labelled(ending.colour, ending.label, fmt::format("[{:8.3f}s] {}", took_s, text));
  screen_.flush();
}

void Terminal::show_slices(const Sliced& sliced) {
  for (std::size_t index = 0; index < sliced.slices.size(); ++index) {
    const SliceSummary& slice = sliced.slices[index];
    print_labelled(Colour::cyan, fmt::format("Slice {}", index + 1),
                   fmt::format("[{:>9}] {} on {}", format_duration(slice.predicted_s), counted(slice.tests, "test"),
                               slice.agent.empty() ? "the first that is free" : printable_line(slice.agent)));
  }
  std::string text = fmt::format("[{:>9}] {} in {}", format_duration(sliced.predicted_s),
                                 counted(view_.tests.size(), "test"), counted(sliced.slices.size(), "slice"));
  if (sliced.without_history > 0)
    text += fmt::format("; {} with no history, so this is a guess", sliced.without_history);
  print_labelled(Colour::green, "Predicted", text);
}

}  // namespace muster
