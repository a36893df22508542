#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/time.h"
#include "model/run/outcome.h"

namespace muster {

/// One test in another tool's report. Names can repeat.
struct ReportedResult {
  std::string name;        ///< As written, which may or may not include the class.
  std::string class_name;  ///< Without its assembly.
  std::string file;        ///< Its source file or assembly, if the report says.
  Outcome outcome = Outcome::not_run;
  std::optional<Seconds> duration_s;
  std::string message;
  std::string output;
  bool is_test = true;  ///< False for a failure of a suite or of the whole run.
};

/// Whether a JUnit report that counts more tests than it holds has a failure outside its tests.
enum class CountCheck : std::uint8_t { off, on };

/// Reads JUnit XML or TRX, told apart by content. Throws InputError.
std::vector<ReportedResult> read_results(const fs::path& file, CountCheck check = CountCheck::off);

}  // namespace muster
