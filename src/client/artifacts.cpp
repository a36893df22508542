#include "client/artifacts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "collectors/line_coverage.h"
#include "files/transfer.h"
#include "formats/collector_settings.h"
#include "platform/files.h"
#include "platform/upkeep.h"
#include "reports/html.h"
#include "reports/reports.h"

namespace muster::client {
namespace {

constexpr std::size_t longest_folder_name = 100;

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

std::string folder_name_for(std::string name) {
  name.resize(std::min(name.size(), longest_folder_name));
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-'; }, '_');
  return name.starts_with('.') ? "_" + name : name;
}

void download_artifacts(Connection& connection, RunId run, const std::vector<Artifact>& artifacts,
                        const BlobStore& blobs, Seconds patience_s) {
  std::set<std::string> hashes;
  for (const Artifact& artifact : artifacts) hashes.insert(artifact.hash);
  const std::string source = fmt::format("runs/{}/artifacts/fetch", run);
  const BlobCall fetch = [&](std::string query) {
    return connection.call("POST", source, std::move(query), net::binary_type);
  };
  download_blobs({hashes.begin(), hashes.end()}, blobs, fetch, patience_s);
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

std::optional<fs::path> save_artifacts(Connection& connection, RunView& view, const std::string& chosen_folder) {
  if (view.artifacts.empty()) return std::nullopt;
  const fs::path results = "muster-results";
  fs::path folder = chosen_folder.empty()
                        ? results / fmt::format("{}-{}", connection.is_remote() ? "remote" : "run", view.run.id)
                        : fs::path(chosen_folder);
  fs::create_directories(folder);
  if (chosen_folder.empty()) write_file(results / ".gitignore", "*\n");

  platform::remove_abandoned_folders(folder);
  const platform::TemporaryFolder downloads(folder);
  const BlobStore blobs(downloads.path());
  // A run that was cut short has already waited for its controller.
  const bool may_come_back =
      connection.is_remote() && view.exit_code() != ExitCode::incomplete && view.exit_code() != ExitCode::cancelled;
  download_artifacts(connection, view.run.id, view.artifacts, blobs, may_come_back ? transfer_patience_s : 0);
  const fs::path real_folder = fs::canonical(folder);

  std::set<fs::path> used;
  for (const Artifact& artifact : view.artifacts) {
    if (!is_plain_relative_path(artifact.path)) throw Error("an artifact has a bad name: " + artifact.path);
    TestView* test = artifact.test && *artifact.test < view.tests.size() ? &view.tests[*artifact.test] : nullptr;
    // A path starts with its host's label, which is needed only where two files of one test have the same name.
    fs::path own = test != nullptr ? folder / folder_name_for(view.title(*test)) : folder;
    if (artifact.attempt > 1) own /= fmt::format("attempt-{}", artifact.attempt);
    fs::path path = own / artifact.path.substr(artifact.path.find('/') + 1);
    if (test == nullptr || !used.insert(path).second) path = own / artifact.path;
    if (fs::is_symlink(path) || !is_within(fs::weakly_canonical(fs::absolute(path)), real_folder)) {
      throw Error(fmt::format("{} leads out of {} through a link", path.string(), folder.string()));
    }
    fs::create_directories(path.parent_path());
    fs::copy_file(blobs.path_of(artifact.hash), path, fs::copy_options::overwrite_existing);
    view.saved_artifacts[artifact.path] = path.string();
    (test != nullptr ? test->artifacts : view.run_artifacts).push_back(fs::absolute(path).string());
  }
  try {
    merge_coverage(view, folder);
  } catch (const std::exception& error) {
    add_missing_output(view, fmt::format("the coverage was not merged: {}", error.what()));
  }
  return folder;
}

std::optional<fs::path> export_artifacts(Connection& connection, RunView& view, const std::string& chosen_folder) {
  const std::size_t known_errors = view.errors().size();
  std::optional<fs::path> folder = save_artifacts(connection, view, chosen_folder);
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
      download_artifacts(connection, view.run.id, wanted, blobs, 0);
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
