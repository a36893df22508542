// A run's page of the dashboard as one file, with its output and as many of its artifacts as is reasonable.

#include "reports/files/html.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/encodings.h"
#include "reports/page.h"
#include "reports/reports.h"
#include "reports/run_log.h"

namespace muster {
namespace {

constexpr std::size_t most_bytes_of_passing_output = std::size_t{16} << 20;

RunRecord record_of(const RunView& view) {
  RunRecord run = view.run;
  run.exit_code = static_cast<std::int32_t>(view.exit_code());
  run.duration_s = view.end ? view.end->duration_s : 0;
  return run;
}

using ShownTests = std::vector<std::reference_wrapper<const TestView>>;

void add_tests(const RunView& view, const ShownTests& tests, RunLog& log) {
  for (auto next = tests.begin(); next != tests.end();) {
    const std::size_t source = next->get().source;
    TestsListed listed{view.sources[source].name, view.sources[source].configuration};
    for (; next != tests.end() && next->get().source == source; ++next) listed.tests.push_back(next->get().listed);
    log.add(listed, {});
  }
  TestId id = 0;
  for (const TestView& test : tests) log.add(Verdict{id++, test.outcome(), test.reason}, {});
}

/// The page numbers the tests that it shows, cases among them.
void add_artifacts(const RunView& view, const ShownTests& tests, RunLog& log) {
  std::multimap<TestId, TestId> shown_with;
  for (TestId id = 0; id < tests.size() && !view.artifacts.empty(); ++id) {
    if (!tests[id].get().is_quiet_case) shown_with.emplace(tests[id].get().id, id);
  }
  for (Artifact artifact : view.artifacts) {
    if (!artifact.test) {
      log.add(artifact, {});
      continue;
    }
    for (auto [shown, end] = shown_with.equal_range(*artifact.test); shown != end; ++shown) {
      artifact.test = shown->second;
      log.add(artifact, {});
    }
  }
}

Strings add_attempts(const RunView& view, const ShownTests& tests, RunLog& log) {
  std::map<AttemptId, TestId> in_order;
  for (TestId test = 0; test < tests.size(); ++test) {
    for (const AttemptId attempt : tests[test].get().attempts) in_order.emplace(attempt, test);
  }
  Strings outputs;
  std::size_t passing_bytes = 0;
  for (const auto& [id, test] : in_order) {
    Attempt attempt = view.attempt_in_full(id);
    if (!is_failure(attempt.outcome) && !attempt.output.empty()) {
      passing_bytes += attempt.output.size();
      if (passing_bytes > most_bytes_of_passing_output)
        attempt.output = "[left out of this file; the JSON report has it]";
    }
    if (!attempt.output.empty() || !attempt.message.empty())
      outputs.push_back(fmt::format("\"{}\":{}", id, output_json(attempt.message, attempt.output)));
    log.add(AttemptEnded{test, std::move(attempt)}, std::to_string(id));
  }
  return outputs;
}

Strings embed_files(const RunView& view) {
  Strings files;
  for (const Artifact& artifact : artifacts_for_html(view)) {
    const auto saved = view.saved_artifacts.find(artifact.path);
    if (saved == view.saved_artifacts.end()) continue;
    files.push_back(fmt::format(R"({}:"data:{};base64,{}")", json_string(artifact.path), safe_media_type(artifact.path),
                                to_base64(read_file(saved->second))));
  }
  return files;
}

}  // namespace

std::vector<Artifact> artifacts_for_html(const RunView& view) {
  std::vector<Artifact> artifacts = view.artifacts;
  std::ranges::stable_partition(artifacts, [&](const Artifact& artifact) {
    return artifact.test && *artifact.test < view.tests.size() &&
           is_failure_or_flaky(view.tests[*artifact.test].outcome());
  });
  std::vector<Artifact> chosen;
  std::size_t room = most_bytes_of_files_in_html;
  for (Artifact& artifact : artifacts) {
    if (artifact.size > room) continue;
    room -= artifact.size;
    chosen.push_back(std::move(artifact));
  }
  return chosen;
}

bool has_html_report(const Strings& reports) {
  return std::ranges::any_of(reports, [](const std::string& report) { return lower(report).ends_with(".html"); });
}

void write_html(const RunView& view, std::ostream& out) {
  RunLog log;
  const ShownTests tests = view.results();
  add_tests(view, tests, log);
  const Strings outputs = add_attempts(view, tests, log);
  for (const Problem& problem : view.problems) log.add(problem, {});
  for (const Phase& phase : view.phases) log.add(phase, {});
  add_artifacts(view, tests, log);
  out << dashboard_page(fmt::format(R"({{"log":{},"outputs":{{{}}},"files":{{{}}}}})",
                                    log.json(summary_json(record_of(view), nullptr), 1), join(outputs, ","),
                                    join(embed_files(view), ",")));
}

}  // namespace muster
