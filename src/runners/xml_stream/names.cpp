#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "runners/lookalikes.h"
#include "runners/xml_stream/dialect.h"

namespace muster::xml_stream {

std::string name_in_program(const TestCase& test) {
  return test.selector.empty() ? test.name : test.selector.substr(0, test.selector.find('\0'));
}

std::string twin_key(const std::string& name, const std::string& place, std::size_t earlier) {
  return fmt::format("{}{}{}#{}", name, '\0', place, earlier);
}

void tell_twins_apart(std::vector<TestCase>& tests, const Strings& places) {
  std::unordered_map<std::string, std::vector<std::size_t>> by_name;
  for (std::size_t index = 0; index < tests.size(); ++index) by_name[tests[index].name].push_back(index);
  for (const auto& [name, twins] : by_name) {
    if (twins.size() == 1) continue;
    std::unordered_map<std::string_view, std::size_t> earlier;
    for (std::size_t number = 0; number < twins.size(); ++number) {
      TestCase& test = tests[twins[number]];
      const std::string& place = places[twins[number]];
      test.selector = twin_key(name, place, earlier[place]++);
      if (number > 0) test.name += fmt::format(" #{}", number + 1);
    }
  }
}

void bind_lookalikes(std::vector<TestCase>& tests, const Dialect& dialect) {
  Lookalikes lookalikes;
  std::unordered_map<std::string, std::size_t> first_named;
  for (std::size_t index = 0; index < tests.size(); ++index) {
    const std::size_t first = first_named.try_emplace(lower(name_in_program(tests[index])), index).first->second;
    if (first != index) lookalikes.insert(lookalikes.end(), {{first, index}, {index, first}});
  }
  for (const auto& [name, index] : first_named) {
    if (!dialect.is_loose(name)) continue;
    for (const auto& [other, other_index] : first_named) {
      if (dialect.selects(name, other)) lookalikes.emplace_back(index, other_index);
    }
  }
  keep_together(tests, lookalikes);
}

bool is_option(std::string_view argument, std::string_view option) {
  return argument.substr(0, argument.find('=')) == option;
}

void refuse_options(const Suite& suite, const Strings& options, std::string_view framework) {
  for (const std::string& argument : suite.arguments) {
    if (std::ranges::any_of(options, [&](const std::string& option) { return is_option(argument, option); })) {
      throw InputError(fmt::format("{} cannot be passed to a {} program under Muster", argument, framework),
                       "use --report, --filter, --shard, --fail-fast or `muster list`");
    }
  }
}

}  // namespace muster::xml_stream
