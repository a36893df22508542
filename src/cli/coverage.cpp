#include "cli/coverage.h"

#include <fmt/core.h>

#include <set>

#include "collectors/line_coverage.h"

namespace muster::cli {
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

collectors::LineCoverage add_up_coverage(const Strings& files) {
  const std::string gcov_parts = coverage_parts() + "gcov";
  collectors::LineCoverage coverage;
  std::map<fs::path, fs::path> gcov_counts;
  for (const std::string& file : files) {
    if (file.ends_with(coverage_parts() + collectors::coverage_failure_file)) throw Error(read_file(file));
    if (const std::size_t at = file.find(gcov_parts); at != std::string::npos) {
      gcov_counts.emplace(file, file.substr(at + gcov_parts.size()));
    } else if (contains(file, coverage_parts())) {
      coverage.add_lcov(read_file(file));
    }
  }
  if (!gcov_counts.empty()) coverage.add_gcov(gcov_counts);
  return coverage;
}

}  // namespace

void merge_coverage(RunView& view, const fs::path& folder) {
  Strings files;
  for (const std::string& file : view.run_artifacts) {
    if (const std::string name = fs::path(file).generic_string(); contains(name, coverage_parts()))
      files.push_back(name);
  }
  if (files.empty()) return;
  for (const char* name : {"coverage.lcov", "coverage.xml"}) fs::remove(folder / name);
  check_every_agent_measured(view, agents_with_coverage(view));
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

}  // namespace muster::cli
