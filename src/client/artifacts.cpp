#include "client/artifacts.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "collectors/line_coverage.h"
#include "formats/collector_settings.h"
#include "platform/files.h"
#include "platform/upkeep.h"
#include "reports/files/html.h"
#include "reports/reports.h"

namespace muster::client {
namespace {

std::string coverage_parts() { return fmt::format("/{}/", collectors::coverage_parts_folder); }

/// An artifact's path starts with its agent's name and a number, as in "build-1.2/".
std::set<std::string> agents_with_coverage(const RunView& view) {
  std::set<std::string> agents;
  for (const Artifact& artifact : view.artifacts) {
    if (artifact.test || !contains(artifact.path, coverage_parts())) continue;
    agents.insert(artifact.path.substr(0, artifact.path.rfind('.', artifact.path.find(coverage_parts()))));
  }
  return agents;
}

void check_every_agent_measured(const RunView& view, const std::set<std::string>& measured) {
  for (const TestView& test : view.tests) {
    for (const AttemptId id : test.attempts) {
      const std::string& agent = view.attempt(id).agent;
      if (!agent.empty() && !measured.contains(agent)) throw Error(agent + " ran tests, but sent no coverage");
    }
  }
}

/// coverlet leaves out the libraries whose sources are not there. An agent has none where they were built, so it
/// measures them all.
std::string of_sources_here(const std::string& lcov) {
  std::string kept;
  bool is_here = false;
  for (const std::string& line : split(lcov, '\n')) {
    std::error_code absent;
    if (line.starts_with("SF:")) is_here = fs::exists(trim(line).substr(3), absent);
    if (is_here) kept.append(line).push_back('\n');
  }
  return kept;
}

collectors::LineCoverage add_up_coverage(const Strings& files) {
  const std::string gcov_parts = coverage_parts() + "gcov";
  collectors::LineCoverage coverage;
  std::map<fs::path, fs::path> gcov_counts;
  for (const std::string& file : files) {
    if (file.ends_with(coverage_parts() + collectors::coverage_failure_file)) throw Error(read_file(file));
    if (const std::size_t at = file.find(gcov_parts); at != std::string::npos) {
      gcov_counts.emplace(file, file.substr(at + gcov_parts.size()));
    } else {
      coverage.add_lcov(file.ends_with(".unsifted.lcov") ? of_sources_here(read_file(file)) : read_file(file));
    }
  }
  if (!gcov_counts.empty()) coverage.add_gcov(gcov_counts);
  return coverage;
}

/// Merges the agents' coverage, if `view` has any among the artifacts saved in `folder`, and adds a note with the
/// total. Throws, and writes nothing, if a part is missing or cannot be read.
void merge_coverage(RunView& view, const fs::path& folder) {
  Strings files;
  for (const std::string& file : view.run_artifacts) {
    if (const std::string name = fs::path(file).generic_string();
        contains(name, coverage_parts()) || contains(name, fmt::format("/{}/", own_coverage_folder)))
      files.push_back(name);
  }
  if (files.empty()) return;
  for (const char* name : {"coverage.lcov", "coverage.xml"}) fs::remove(folder / name);
  // A suite's own collector fails the run by itself if it gives nothing.
  if (const std::set<std::string> agents = agents_with_coverage(view); !agents.empty())
    check_every_agent_measured(view, agents);
  const collectors::LineCoverage coverage = add_up_coverage(files);
  if (coverage.empty()) {
    throw Error("nothing was measured; compile C and C++ with --coverage; .NET needs .pdb files and coverlet 3.2");
  }
  write_file(folder / "coverage.lcov", coverage.lcov());
  coverage.write_cobertura(folder / "coverage.xml", fs::current_path());
  for (const char* name : {"coverage.lcov", "coverage.xml"})
    view.run_artifacts.push_back(fs::absolute(folder / name).string());
  view.apply(
      Problem{Severity::note, "",
              fmt::format("the tests cover {}; see {}", coverage.summary(), (folder / "coverage.lcov").string())});
}

}  // namespace

void add_missing_output(RunView& view, std::string message) {
  view.apply(Problem{Severity::incomplete, "", std::move(message)});
}

void name_artifacts(const Connection& connection, RunView& view) {
  if (view.artifacts.empty()) return;
  for (const Artifact& artifact : view.artifacts) {
    const bool has_test = artifact.test && *artifact.test < view.tests.size();
    (has_test ? view.tests[*artifact.test].artifacts : view.run_artifacts).push_back(artifact.path);
  }
  view.apply(Problem{
      Severity::note, "",
      fmt::format("get its {} with `muster runs export {}{} --artifacts DIR`",
                  counted(view.artifacts.size(), "artifact"), connection.is_remote() ? "--remote " : "", view.run.id)});
}

std::optional<fs::path> save_artifacts(ArtifactDownloads& downloads, RunView& view) {
  if (view.artifacts.empty()) return std::nullopt;
  fs::path folder = downloads.finish(view);
  try {
    merge_coverage(view, folder);
  } catch (const std::exception& error) {
    add_missing_output(view, fmt::format("the coverage was not merged: {}", error.what()));
  }
  return folder;
}

std::optional<fs::path> export_artifacts(Connection& connection, RunView& view, const std::string& chosen_folder) {
  const std::size_t known_errors = view.errors().size();
  ArtifactDownloads downloads(connection, chosen_folder);
  std::optional<fs::path> folder = save_artifacts(downloads, view);
  if (const std::vector<Problem> errors = view.errors(); errors.size() > known_errors)
    throw Error(errors.back().message);
  return folder;
}

void write_reports(Connection& connection, RunView& view, const Strings& reports) {
  std::optional<platform::TemporaryFolder> downloads;
  if (has_html_report(reports) && !view.artifacts.empty() && view.saved_artifacts.empty()) {
    const BlobStore blobs(downloads.emplace().path());
    const std::vector<Artifact> wanted = artifacts_for_html(view);
    try {
      download_artifacts(connection, view.run.id, wanted, blobs);
      for (const Artifact& artifact : wanted)
        view.saved_artifacts[artifact.path] = blobs.path_of(artifact.hash).string();
    } catch (const Error& error) {
      view.apply(Problem{Severity::note, "", fmt::format("the report has no artifacts: {}", error.what())});
    }
  }
  // Only the page may refer to files that are about to be removed.
  for (const std::string& report : reports) {
    if (has_html_report({report})) write_report(view, report);
  }
  if (downloads) view.saved_artifacts.clear();
  for (const std::string& report : reports) {
    if (!has_html_report({report})) write_report(view, report);
  }
}

}  // namespace muster::client
