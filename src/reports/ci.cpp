#include "reports/ci.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.h"
#include "platform/system.h"
#include "reports/reports.h"
#include "reports/reuse_tally.h"
#include "reports/screen.h"

namespace muster {
namespace {

constexpr std::size_t most_failures_told = 50;
constexpr std::size_t longest_annotation = 2000;

struct Failure {
  std::string title;
  std::string message;
  std::string file;
  std::string line;
  const TestView* test = nullptr;
};

/// Where a relative path in one of a source's messages may start, the likeliest first.
std::vector<fs::path> folders_of_source(const std::string& source, const std::vector<Suite>& suites) {
  std::vector<fs::path> folders;
  for (const Suite& suite : suites) {
    if (suite.name != source) continue;
    if (!is_within(suite.target, suite.directory)) folders.emplace_back(suite.directory);
    for (fs::path above = suite.target; above.has_relative_path(); above = above.parent_path())
      folders.push_back(above);
  }
  folders.push_back(fs::current_path());
  return folders;
}

/// From the top of the checkout, which is the workspace or the outermost repository in it.
std::string path_in_checkout(const fs::path& file, const fs::path& workspace) {
  fs::path top = workspace;
  std::error_code unreadable;
  for (fs::path above = file.parent_path(); above.has_relative_path() && is_within(above, workspace);
       above = above.parent_path()) {
    if (fs::exists(above / ".git", unreadable)) top = above;
  }
  return file.lexically_relative(top).generic_string();
}

/// Finds the first "file:12" or "file:line 12" that names a file of the workspace.
void locate(Failure& failure, const std::vector<fs::path>& folders, const fs::path& workspace) {
  for (const std::string& word : split(replace_all(replace_all(failure.message, ":line ", ":"), "\n", " "), ' ')) {
    const Strings parts = split(word, ':');
    if (parts.size() < 2 || !parse_number(parts[1])) continue;
    for (const fs::path& folder : folders) {
      std::error_code not_a_path;
      const fs::path path = fs::canonical(folder / parts.front(), not_a_path);
      if (not_a_path || !is_within(path, workspace) || !fs::is_regular_file(path, not_a_path)) continue;
      failure.file = path_in_checkout(path, workspace);
      failure.line = parts[1];
      return;
    }
  }
}

std::vector<Failure> failures_of(const RunView& view, const std::vector<Suite>& suites,
                                 const char* workspace_variable) {
  const fs::path workspace =
      fs::weakly_canonical(platform::variable(workspace_variable).value_or(fs::current_path().string()));
  std::vector<Failure> failures;
  const auto add = [&](const std::string& source, const std::string& title, const std::string& message) {
    Failure& failure = failures.emplace_back(Failure{printable_line(title), printable(message)});
    locate(failure, folders_of_source(source, suites), workspace);
    failure.message = valid_utf8(failure.message.substr(0, longest_annotation));
  };
  for (const Problem& error : errors_for_ci(view)) {
    if (failures.size() < most_failures_told)
      add(error.source, error.source.empty() ? "Muster" : error.source, error.message);
  }
  for (const TestView& test : view.results()) {
    if (!test.fails_run() || failures.size() >= most_failures_told) continue;
    add(view.sources[test.source].name, view.title(test), view.evidence(test).message);
    failures.back().test = &test;
  }
  return failures;
}

std::string encoded(std::string_view text, std::string_view percent, std::string_view special) {
  std::string result;
  for (const char c : Screen::defuse_ci_commands(std::string(text))) {
    if (c == '%') {
      result += percent;
    } else {
      result += c == '\n' || contains(special, {&c, 1}) ? percent_encode({&c, 1}) : std::string(1, c);
    }
  }
  return result;
}

std::string html_text(std::string_view text) {
  std::string result;
  for (const char c : text) {
    result += contains("&<>\"\n", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

/// A line that starts with a block-level tag is not read as Markdown, so tests' text stays text.
std::string job_summary(const RunView& view, const std::vector<Failure>& failures, const Precedents& precedents) {
  Strings counts;
  for (std::size_t index = 0; index < outcome_names.size(); ++index) {
    const std::size_t count = view.tally()[static_cast<Outcome>(index)];
    if (count > 0)
      counts.push_back(fmt::format("{} {}", count, replace_all(std::string(outcome_names.at(index)), "_", " ")));
  }
  std::string text = fmt::format("<h3>{}: {}</h3>\n\n{} in {}: {}.\n\n",
                                 view.exit_code() == ExitCode::passed ? "Passed" : "Not passed",
                                 html_text(printable_line(view.run.title)), counted(view.result_count(), "test"),
                                 format_duration(view.end ? view.end->duration_s : 0), join(counts, ", "));
  const auto precedent_of = [&](const TestView* test) {
    return precedents.contains(test) ? "<br>" + html_text(printable_line(precedents.at(test))) : "";
  };
  if (const std::optional<ReuseTally> reuse = reuse_tally_of(view)) text += describe(*reuse) + ".\n\n";
  for (const Failure& failure : failures) {
    text += fmt::format("<details><summary>{}{}</summary><pre>{}</pre></details>\n\n", html_text(failure.title),
                        precedent_of(failure.test), html_text(failure.message));
  }
  std::size_t forgiven = 0;
  for (const TestView& test : view.results()) {
    if (test.fails_run() || !is_failure(test.outcome()) || ++forgiven > most_precedents_at_once) continue;
    text += fmt::format("<p>{} failed in quarantine.{}</p>\n\n", html_text(printable_line(view.title(test))),
                        precedent_of(&test));
  }
  return text;
}

void tell_github(const RunView& view, const Precedents& precedents, const std::vector<Suite>& suites) {
  const std::vector<Failure> failures = failures_of(view, suites, "GITHUB_WORKSPACE");
  for (const Failure& failure : failures) {
    const std::string place =
        failure.file.empty() ? "" : fmt::format("file={},line={},", encoded(failure.file, "%25", ":,"), failure.line);
    fmt::print("::error {}title={}::{}\n", place, encoded(failure.title, "%25", ":,"),
               encoded(failure.message, "%25", ""));
  }
  if (const std::optional<std::string> path = platform::variable("GITHUB_STEP_SUMMARY")) {
    std::ofstream file = create_file(*path, std::ios::app);
    file << job_summary(view, failures, precedents);
  }
}

void tell_azure(const RunView& view, const Precedents& precedents, const std::vector<Suite>& suites) {
  const auto value = [](std::string_view text, std::string_view special) { return encoded(text, "%AZP25", special); };
  const std::vector<Failure> failures = failures_of(view, suites, "BUILD_SOURCESDIRECTORY");
  for (const Failure& failure : failures) {
    const std::string place =
        failure.file.empty() ? ""
                             : fmt::format("sourcepath={};linenumber={};", value(failure.file, ";]"), failure.line);
    fmt::print("##vso[task.logissue type=error;{}]{}: {}\n", place, value(failure.title, ""),
               value(failure.message, ""));
  }
  if (const std::optional<std::string> folder = platform::variable("AGENT_TEMPDIRECTORY")) {
    const fs::path file = fs::path(*folder) / ("muster-" + random_hex(4)) / "Muster.md";
    write_file(file, job_summary(view, failures, precedents));
    fmt::print("##vso[task.uploadsummary]{}\n", value(file.string(), ""));
  }
}

}  // namespace

void tell_ci_service(const RunView& view, const Precedents& precedents,
                     const std::function<std::vector<Suite>()>& find_suites) {
  const bool in_github = platform::variable("GITHUB_ACTIONS").has_value();
  const bool in_azure = platform::variable("TF_BUILD").has_value();
  if (!in_github && !in_azure) return;
  const std::vector<Suite> suites = view.exit_code() == ExitCode::failed ? find_suites() : std::vector<Suite>();
  if (in_github) tell_github(view, precedents, suites);
  if (in_azure) tell_azure(view, precedents, suites);
}

}  // namespace muster
