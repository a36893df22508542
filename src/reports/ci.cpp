#include "reports/ci.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.h"
#include "platform/system.h"
#include "reports/reports.h"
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
};

/// Finds the first "file:12" or "file:line 12" that names a file of the checkout.
void locate(Failure& failure, const fs::path& checkout) {
  for (const std::string& word : split(replace_all(replace_all(failure.message, ":line ", ":"), "\n", " "), ' ')) {
    const Strings parts = split(word, ':');
    const fs::path path = fs::absolute(parts.front().empty() ? "." : parts.front()).lexically_normal();
    std::error_code not_a_path;
    if (parts.size() < 2 || !parse_number(parts[1]) || !is_within(path, checkout) ||
        !fs::is_regular_file(path, not_a_path))
      continue;
    failure.file = path.lexically_relative(checkout).generic_string();
    failure.line = parts[1];
    return;
  }
}

std::vector<Failure> failures_of(const RunView& view, const fs::path& checkout) {
  std::vector<Failure> failures;
  const auto add = [&](const std::string& title, const std::string& message) {
    Failure& failure = failures.emplace_back(Failure{printable_line(title), printable(message)});
    locate(failure, checkout);
    failure.message = valid_utf8(failure.message.substr(0, longest_annotation));
  };
  for (const Problem& error : errors_for_ci(view)) {
    if (failures.size() < most_failures_told) add(error.source.empty() ? "Muster" : error.source, error.message);
  }
  for (const TestView& test : view.tests) {
    if (test.fails_run() && failures.size() < most_failures_told) add(view.title(test), view.evidence(test).message);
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
std::string job_summary(const RunView& view, const std::vector<Failure>& failures) {
  Strings counts;
  for (std::size_t index = 0; index < outcome_names.size(); ++index) {
    const std::size_t count = view.tally[static_cast<Outcome>(index)];
    if (count > 0)
      counts.push_back(fmt::format("{} {}", count, replace_all(std::string(outcome_names.at(index)), "_", " ")));
  }
  std::string text = fmt::format("<h3>{}: {}</h3>\n\n{} in {}: {}.\n\n",
                                 view.exit_code() == ExitCode::passed ? "Passed" : "Not passed",
                                 html_text(printable_line(view.run.title)), counted(view.tests.size(), "test"),
                                 format_duration(view.end ? view.end->duration_s : 0), join(counts, ", "));
  for (const Failure& failure : failures) {
    text += fmt::format("<details><summary>{}</summary><pre>{}</pre></details>\n\n", html_text(failure.title),
                        html_text(failure.message));
  }
  return text;
}

void tell_github(const RunView& view) {
  const std::vector<Failure> failures =
      failures_of(view, platform::variable("GITHUB_WORKSPACE").value_or(fs::current_path().string()));
  for (const Failure& failure : failures) {
    const std::string place =
        failure.file.empty() ? "" : fmt::format("file={},line={},", encoded(failure.file, "%25", ":,"), failure.line);
    fmt::print("::error {}title={}::{}\n", place, encoded(failure.title, "%25", ":,"),
               encoded(failure.message, "%25", ""));
  }
  if (const std::optional<std::string> path = platform::variable("GITHUB_STEP_SUMMARY")) {
    std::ofstream file = create_file(*path, std::ios::app);
    file << job_summary(view, failures);
  }
}

void tell_azure(const RunView& view) {
  const auto value = [](std::string_view text, std::string_view special) { return encoded(text, "%AZP25", special); };
  const std::vector<Failure> failures =
      failures_of(view, platform::variable("BUILD_SOURCESDIRECTORY").value_or(fs::current_path().string()));
  for (const Failure& failure : failures) {
    const std::string place =
        failure.file.empty() ? ""
                             : fmt::format("sourcepath={};linenumber={};", value(failure.file, ";]"), failure.line);
    fmt::print("##vso[task.logissue type=error;{}]{}: {}\n", place, value(failure.title, ""),
               value(failure.message, ""));
  }
  if (const std::optional<std::string> folder = platform::variable("AGENT_TEMPDIRECTORY")) {
    const fs::path file = fs::path(*folder) / ("muster-" + random_hex(4)) / "Muster.md";
    write_file(file, job_summary(view, failures));
    fmt::print("##vso[task.uploadsummary]{}\n", value(file.string(), ""));
  }
}

}  // namespace

void tell_ci_service(const RunView& view) {
  if (platform::variable("GITHUB_ACTIONS")) tell_github(view);
  if (platform::variable("TF_BUILD")) tell_azure(view);
}

}  // namespace muster
