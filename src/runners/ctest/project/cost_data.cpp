#include "runners/ctest/project/cost_data.h"

#include <cmath>
#include <fstream>
#include <string>
#include <unordered_map>

#include "base/text.h"

namespace muster::ctest {

void recall_costs(const fs::path& folder, std::vector<TestCase>& tests) {
  // Each line is "NAME RUNS SECONDS", and a name may hold spaces. The names of the last failures follow the dashes.
  std::unordered_map<std::string, Seconds> costs;
  std::ifstream records(folder / "Testing" / "Temporary" / "CTestCostData.txt");
  for (std::string line; std::getline(records, line) && trim(line) != "---";) {
    const std::size_t before_seconds = line.rfind(' ');
    const Seconds cost_s = parse_number(trim(line.substr(before_seconds + 1))).value_or(0);
    if (cost_s > 0 && std::isfinite(cost_s)) costs[line.substr(0, line.rfind(' ', before_seconds - 1))] = cost_s;
  }
  for (TestCase& test : tests) {
    const auto recorded = costs.find(test.name);
    if (recorded != costs.end() && test.constrain().cost_s == 0) test.constrain().cost_s = recorded->second;
  }
}

}  // namespace muster::ctest
