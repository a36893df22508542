#include "runners/dotnet/arrange/selection.h"

#include <algorithm>
#include <map>

namespace muster::dotnet {
namespace {

/// xUnit tries each test against each name, and Windows limits a command line to 32,767 characters.
constexpr std::size_t most_bytes_of_xunit_names = 24'000;

using NameOf = std::string (*)(const FoundTest&);

/// Takes out of `positions` the tests whose name stands for none but them, and gives one test for each such name.
std::map<std::string, const FoundTest*> take_complete(const Catalogue& catalogue, Catalogue::Positions& positions,
                                                      NameOf name_of) {
  std::vector<bool> is_chosen(catalogue.size());
  std::map<std::string, const FoundTest*> complete;
  for (const std::size_t position : positions) {
    is_chosen[position] = true;
    complete.try_emplace(name_of(catalogue[position]), &catalogue[position]);
  }
  complete.erase("");
  for (std::size_t position = 0; position < catalogue.size(); ++position) {
    // An explicit test runs only under its own name.
    if (!is_chosen[position] || catalogue[position].is_explicit) complete.erase(name_of(catalogue[position]));
  }
  std::erase_if(positions, [&](std::size_t position) { return complete.contains(name_of(catalogue[position])); });
  return complete;
}

std::string nunit_method(const FoundTest& test) { return test.fixture.empty() ? "" : test.fixture + "." + test.method; }

void name_nunit_suites(const Catalogue& catalogue, Catalogue::Positions& rest, Naming naming, Selection& selection) {
  selection.suites = take_complete(catalogue, rest, [](const FoundTest& test) { return test.fixture; });
  // An older adapter does not say which method a row with a name of its own belongs to.
  const NameOf certain = [](const FoundTest& test) { return test.method_is_guessed ? "" : nunit_method(test); };
  selection.suites.merge(take_complete(catalogue, rest, naming == Naming::methods ? nunit_method : certain));
}

void name_xunit_classes(const Catalogue& catalogue, Catalogue::Positions& positions, Selection& selection) {
  const NameOf class_name = [](const FoundTest& test) { return test.type; };
  // The program takes names of one kind at a time.
  for (const auto& [option, name_of] : {std::pair{"--filter-class", class_name}, {"--filter-method", method_key}}) {
    Catalogue::Positions rest = positions;
    Strings arguments{option};
    for (const auto& [name, example] : take_complete(catalogue, rest, name_of)) arguments.push_back(name);
    if (!rest.empty() || join(arguments, " ").size() > most_bytes_of_xunit_names) continue;
    selection.arguments = std::move(arguments);
    positions.clear();
    return;
  }
}

}  // namespace

Selection select(const Catalogue& catalogue, const SuiteSetup& setup, const Catalogue::Positions& positions,
                 Naming naming) {
  const TestModule& module = setup.module;
  Selection selection;
  Catalogue::Positions rest = positions;
  if (naming != Naming::rows && module.framework == TestFramework::nunit) {
    name_nunit_suites(catalogue, rest, naming, selection);
  } else if (naming != Naming::rows && module.framework == TestFramework::xunit &&
             module.protocol == Protocol::testing_platform && !setup.has_argument("--filter")) {
    name_xunit_classes(catalogue, rest, selection);
  }
  for (const std::size_t position : rest) selection.tests.push_back(&catalogue[position]);
  return selection;
}

}  // namespace muster::dotnet
