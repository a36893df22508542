#include "reports/run_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/traits.h"

namespace muster {
namespace {

constexpr std::size_t longest_message_in_a_log = 600;
constexpr std::size_t longest_ending_in_a_log = 400;
constexpr std::ptrdiff_t lines_of_ending_in_a_log = 3;
constexpr std::size_t most_running_in_a_summary = 8;

template <class... Values>
void append_item(std::string& list, fmt::format_string<Values...> format, Values&&... values) {
  if (!list.empty()) list += ',';
  fmt::format_to(std::back_inserter(list), format, std::forward<Values>(values)...);
}

/// How a process ended says nothing of why, so its last lines of output go with that.
std::string telling_message(const Attempt& attempt) {
  const bool names_only_an_end =
      !contains(attempt.message, "\n") &&
      (contains(attempt.message, "exited with status ") || contains(attempt.message, "was killed by "));
  if (!is_failure(attempt.outcome) || !names_only_an_end) return attempt.message;
  const std::string_view output = trim(attempt.output);
  Strings lines = split(output.substr(output.size() - std::min(output.size(), longest_ending_in_a_log)), '\n');
  lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), lines_of_ending_in_a_log));
  return output.empty() ? attempt.message : attempt.message + "\n" + join(lines, "\n");
}

/// An attempt's or a case's message, and the key to the rest of what it said if there is more.
std::string text_json(const std::string& message, const std::string& output, const std::string& output_key) {
  const bool has_more = !output.empty() || message.size() > longest_message_in_a_log;
  return fmt::format(R"({},"{}")", json_string(printable(message.substr(0, longest_message_in_a_log))),
                     has_more ? output_key : "");
}

/// A last item for an attempt that has cases.
std::string cases_json(const Attempt& attempt, const std::string& output_key) {
  std::string cases;
  std::size_t index = 0;
  for (const CaseAttempt& one : attempt.cases) {
    append_item(cases, R"([{},"{}",{},{}])", json_string(one.suffix), name_of(one.outcome), one.duration_s,
                text_json(one.message, one.output, fmt::format("{}-{}", output_key, index++)));
  }
  return cases.empty() ? "" : fmt::format(",[{}]", cases);
}

std::string cases_json(const Verdict& verdict) {
  std::string cases;
  for (const CaseVerdict& one : verdict.cases)
    append_item(cases, R"([{},"{}",{}])", json_string(one.suffix), name_of(one.outcome), one.quarantined);
  return cases.empty() ? "" : fmt::format(",[{}]", cases);
}

std::string progress_json(const Progress& progress) {
  std::string running;
  for (std::size_t index = 0; index < std::min(progress.longest_running.size(), most_running_in_a_summary); ++index) {
    const RunningTest& test = progress.longest_running[index];
    append_item(running, R"({{"test":{},"agent":{},"for_s":{}}})", test.test, json_string(test.agent), test.for_s);
  }
  return fmt::format(R"({{"left_s":{},"busy_agents":{},"waiting_for":{},"running":[{}]}})",
                     progress.left_s ? fmt::format("{}", *progress.left_s) : "null", progress.busy_agents,
                     json_string(progress.waiting_for), running);
}

/// One item for each stretch of tests that are shown in the same configuration.
void append_listed(std::string& items, const TestsListed& listed) {
  for (auto next = listed.tests.begin(); next != listed.tests.end();) {
    const std::string configuration = describe(shown_configuration(listed.configuration, next->traits));
    const std::string project = trait_named(next->traits, project_trait);
    std::string tests;
    for (; next != listed.tests.end() && trait_named(next->traits, project_trait) == project; ++next)
      append_item(tests, "[{},{},{}]", json_string(next->name), next->repetition, next->quarantined);
    append_item(items, R"({{"source":{},"configuration":{},"tests":[{}]}})", json_string(listed.source),
                json_string(configuration), tests);
  }
}

}  // namespace

std::string json_string(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return fmt::format("\"{}\"", text);
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string_view state_of(const RunRecord& run) {
  if (!run.exit_code) return "running";
  switch (static_cast<ExitCode>(*run.exit_code)) {
    case ExitCode::passed:
      return "passed";
    case ExitCode::failed:
      return "failed";
    case ExitCode::no_tests:
      return "empty";
    case ExitCode::cancelled:
      return "cancelled";
    default:
      return "incomplete";
  }
}

std::string summary_json(const RunRecord& run, const Progress* progress) {
  std::string labels;
  for (const auto& [name, value] : run.labels) append_item(labels, "{}:{}", json_string(name), json_string(value));
  return fmt::format(R"({{"id":{},"kind":"{}","project":{},"user":{},"title":{},"created_at":"{}","state":"{}",)"
                     R"("exit_code":{},"duration_s":{},"tests":{},"settled":{},"failures":{},"labels":{{{}}},)"
                     R"("progress":{}}})",
                     run.id, run.is_load ? "load" : "tests", json_string(run.project), json_string(run.user),
                     json_string(run.title), format_timestamp(run.created_at), state_of(run),
                     run.exit_code ? std::to_string(*run.exit_code) : "null", run.duration_s, run.tests, run.settled,
                     run.failures, labels, progress != nullptr ? progress_json(*progress) : "null");
}

std::string phase_json(const Phase& phase) {
  return fmt::format(R"({{"kind":"{}","agent":{},"slot":{},"source":{},"started_at":{:.6f},"duration_s":{:.6f}}})",
                     name_of(phase.kind), json_string(phase.agent), phase.slot ? std::to_string(*phase.slot) : "null",
                     json_string(phase.source), phase.started_at, phase.duration_s);
}

std::string output_json(const std::string& message, const std::string& output) {
  return fmt::format(R"({{"message":{},"output":{}}})", json_string(printable(message)),
                     json_string(printable(output)));
}

void RunLog::add_attempt(const AttemptEnded& ended, const std::string& output_key) {
  const Attempt& attempt = ended.attempt;

  const auto microseconds = [](Seconds time) { return std::llround(time * 1e6); };
  append_item(attempts_, R"([{},"{}",{}e-6,{},{},{}e-6,{},{}e-6,{}{}])", ended.test, name_of(attempt.outcome),
              microseconds(attempt.duration_s), json_string(attempt.agent), attempt.slot,
              microseconds(attempt.started_at), attempt.host, microseconds(attempt.setup_s),
              text_json(telling_message(attempt), attempt.output, output_key), cases_json(attempt, output_key));
}

void RunLog::add(const RunEvent& event, const std::string& output_key) {
  std::visit(Overloaded{[&](const TestsListed& listed) { append_listed(listed_, listed); },
                        [&](const AttemptEnded& ended) { add_attempt(ended, output_key); },
                        [&](const Verdict& verdict) {
                          append_item(verdicts_, R"([{},"{}",{}{}])", verdict.test, name_of(verdict.outcome),
                                      json_string(verdict.reason), cases_json(verdict));
                        },
                        [&](const Reopened& reopened) {
                          for (const TestId test : reopened.tests) append_item(verdicts_, R"([{},null,""])", test);
                        },
                        [&](const Problem& problem) {
                          append_item(problems_,
                                      R"({{"severity":"{}","source":{},"message":{},"output":{},"agent":{}}})",
                                      name_of(problem.severity), json_string(problem.source),
                                      json_string(printable(problem.message)), json_string(printable(problem.output)),
                                      json_string(problem.agent));
                        },
                        [&](const Artifact& artifact) {
                          append_item(artifacts_, R"({{"test":{},"path":{},"hash":{},"size":{}}})",
                                      artifact.test ? std::to_string(*artifact.test) : "null",
                                      json_string(artifact.path), json_string(artifact.hash), artifact.size);
                        },
                        [&](const Phase& phase) { append_item(phases_, "{}", phase_json(phase)); },
                        [&](const RunEnded&) { ended_ = true; }, [](const auto&) {}},
             event);
}

std::string RunLog::json(const std::string& summary, std::uint64_t next) const {
  return fmt::format(
      R"({{"run":{},"next":{},"ended":{},"listed":[{}],"attempts":[{}],"verdicts":[{}],"problems":[{}],"artifacts":[{}],)"
      R"("phases":[{}]}})",
      summary, next, ended_, listed_, attempts_, verdicts_, problems_, artifacts_, phases_);
}

}  // namespace muster
