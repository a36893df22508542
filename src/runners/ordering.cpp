#include "runners/ordering.h"

#include <map>
#include <set>

#include "formats/visual_studio/test_id.h"
#include "model/native_order.h"

namespace muster {

Strings put_in_order(std::vector<TestCase>& tests, const Strings& order) {
  std::map<std::string, std::set<std::size_t>> positions;
  for (std::size_t position = 0; position < tests.size(); ++position) {
    const std::string& name = tests[position].name;
    // A method stands for all its data rows.
    const std::string method(trim(std::string_view(name).substr(0, name.find('('))));
    const std::string link = method.substr(method.rfind('.') + 1) + "@" + visual_studio_id(method);
    for (const std::string& key : {name, method, link}) positions[key].insert(position);
  }
  std::vector<TestCase> ordered;
  std::set<std::size_t> used;
  Strings missing;
  bool goes_back = false;
  for (const std::string& entry : order) {
    if (!positions.contains(entry)) missing.push_back(entry);
    for (const std::size_t position : positions[entry]) {
      if (!used.insert(position).second) continue;
      TestCase& test = ordered.emplace_back(std::move(tests[position]));
      goes_back |= position != *used.rbegin();
      if (!test.constraints) continue;
      // These are positions in the framework's own order, which the given one replaces.
      test.constraints->after = test.constraints->needs = test.constraints->pulls_in = {};
    }
  }
  for (TestCase& test : ordered) test.together = goes_back ? reordered_chain : chain_mark;
  tests = std::move(ordered);
  return missing;
}

}  // namespace muster
