#include "model/ordering.h"

#include <boost/nowide/utf/convert.hpp>
#include <map>
#include <set>

#include "base/sha1.h"

namespace muster {

std::string visual_studio_id(std::string_view full_name) {
  std::string utf16le;
  for (const char16_t unit : boost::nowide::utf::convert_string<char16_t>(full_name.begin(), full_name.end())) {
    utf16le += {static_cast<char>(unit & 0xffU), static_cast<char>(unit >> 8U)};
  }
  const std::string digest = sha1(utf16le);
  // A GUID's first three fields are little-endian.
  constexpr int dash = -1;
  std::string id;
  for (const int byte : {3, 2, 1, 0, dash, 5, 4, dash, 7, 6, dash, 8, 9, dash, 10, 11, 12, 13, 14, 15}) {
    id += byte == dash ? "-" : digest.substr(2 * static_cast<std::size_t>(byte), 2);
  }
  return id;
}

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
  for (const std::string& entry : order) {
    if (!positions.contains(entry)) missing.push_back(entry);
    for (const std::size_t position : positions[entry]) {
      if (!used.insert(position).second) continue;
      TestCase& test = ordered.emplace_back(std::move(tests[position]));
      test.together = "in order";
      if (!test.constraints) continue;
      // These are positions in the framework's own order, which the given one replaces.
      test.constraints->after = test.constraints->needs = test.constraints->pulls_in = {};
    }
  }
  tests = std::move(ordered);
  return missing;
}

}  // namespace muster
