#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace muster::collectors {

/// The folder, among a run's artifacts, of what one agent measured. It holds LCOV files, and "gcov/" with .gcda files
/// at their absolute paths.
inline constexpr std::string_view coverage_parts_folder = "coverage-parts";

/// A file in that folder, which says why the agent could not measure everything.
inline constexpr const char* coverage_failure_file = "failure.txt";

/// How often each line and branch ran. Whatever is added is summed.
class LineCoverage {
 public:
  void add_lcov(std::string_view text);

  /// Each key is a .gcda file, and its value the path where the program would have written it, beside its .gcno.
  void add_gcov(const std::map<fs::path, fs::path>& counts);

  bool empty() const { return files_.empty(); }
  std::string lcov() const;
  void write_cobertura(const fs::path& file, const fs::path& project) const;

  /// "45 of 50 lines (90.0%)".
  std::string summary() const;

 private:
  using Lines = std::map<std::uint64_t, std::uint64_t>;

  /// For each line, how often each of its branches was taken. A branch is known by its block and its number.
  using Branches = std::map<std::uint64_t, std::map<std::string, std::uint64_t>>;

  std::map<std::string, Lines> files_;
  std::map<std::string, Branches> branches_;
};

}  // namespace muster::collectors
