#include "cli/coverage.h"

#include <fmt/core.h>

#include "collectors/line_coverage.h"

namespace muster::cli {

void merge_coverage(RunView& view, const fs::path& folder) {
  const std::string parts = fmt::format("/{}/", collectors::coverage_parts_folder);
  const std::string gcov_parts = parts + "gcov";
  collectors::LineCoverage coverage;
  std::map<fs::path, fs::path> gcov_counts;
  for (const std::string& file : view.run_artifacts) {
    if (const std::size_t at = file.find(gcov_parts); at != std::string::npos) {
      gcov_counts.emplace(file, file.substr(at + gcov_parts.size()));
    } else if (contains(file, parts)) {
      coverage.add_lcov(read_file(file));
    }
  }
  try {
    if (!gcov_counts.empty()) coverage.add_gcov(gcov_counts);
  } catch (const std::exception& error) {
    view.apply(Problem{Severity::note, "", fmt::format("the coverage was not merged: {}", error.what())});
    return;
  }
  if (coverage.empty()) return;
  write_file(folder / "coverage.lcov", coverage.lcov());
  coverage.write_cobertura(folder / "coverage.xml", fs::current_path());
  for (const char* name : {"coverage.lcov", "coverage.xml"})
    view.run_artifacts.push_back(fs::absolute(folder / name).string());
  view.apply(
      Problem{Severity::note, "",
              fmt::format("the tests cover {}; see {}", coverage.summary(), (folder / "coverage.lcov").string())});
}

}  // namespace muster::cli
