#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::googletest {

struct ReportedTest {
  std::string suite;
  std::string name;
  bool skipped = false;
  /// A test that never started is reported as completed too, but in 1970. Before 1.10 reports do not say.
  std::optional<bool> started;
  double duration_s = 0;
  std::string failures;  ///< Empty if there were none.
};

/// Reads the file of `--gtest_output=json`, from a listing or a run. A failure outside the tests has no name.
/// Throws Error.
std::vector<ReportedTest> read_json_report(std::string_view text);

/// GoogleTest writes numbers in the program's locale, as in "1,200".
std::string digits_of(std::string_view number);

}  // namespace muster::googletest
