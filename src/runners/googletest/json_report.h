#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster::googletest {

struct ReportedTest {
  std::string suite;
  std::string name;
  bool skipped = false;
};

/// Reads the file of `--gtest_output=json`, from a listing or a run. Throws Error.
std::vector<ReportedTest> read_json_report(std::string_view text);

}  // namespace muster::googletest
