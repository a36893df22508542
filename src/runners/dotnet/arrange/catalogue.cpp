#include "runners/dotnet/arrange/catalogue.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster::dotnet {
namespace {

/// Older adapters give only a full name, and newer ones add the types of a method's parameters.
void complete_names(FoundTest& test) {
  const std::string& full = test.full_name.empty() ? test.display_name : test.full_name;
  const std::string bare = full.substr(0, full.find('('));
  const std::size_t dot = bare.rfind('.');
  if (test.type.empty() && dot != std::string::npos) test.type = bare.substr(0, dot);
  if (test.method.empty()) test.method = bare.substr(dot + 1);
  test.method.erase(std::min(test.method.find_first_of("(`"), test.method.size()));
  if (test.full_name.empty()) test.full_name = test.type.empty() ? test.display_name : test.type + "." + test.method;
}

std::string method_key(const FoundTest& test) { return test.type + "." + test.method; }

}  // namespace

Catalogue::Catalogue(std::vector<FoundTest> tests) : tests_(std::move(tests)) {
  for (std::size_t position = 0; position < tests_.size(); ++position) {
    complete_names(tests_[position]);
    by_id_[tests_[position].id].push_back(position);
    by_method_[method_key(tests_[position])].push_back(position);
  }
  std::unordered_map<std::string, std::size_t> uses;
  for (std::size_t position = 0; position < tests_.size(); ++position) {
    const std::string spelled = spell(position);
    std::string name = spelled;
    while (!by_name_.emplace(name, position).second) name = fmt::format("{} #{}", spelled, ++uses[spelled] + 1);
    names_.push_back(std::move(name));
  }
}

std::string Catalogue::spell(std::size_t position) const {
  const FoundTest& test = tests_[position];
  const std::string& shown = test.display_name;
  if (shown.starts_with(test.full_name)) return shown;               // xUnit
  if (test.full_name.ends_with("." + shown)) return test.full_name;  // NUnit, and any test without rows
  const std::string_view row = std::string_view(shown).substr(std::min(test.method.size(), shown.size()));
  if (shown.starts_with(test.method) && trim(row).starts_with('(')) return test.full_name + std::string(row);
  return siblings(position).size() == 1 ? test.full_name : fmt::format("{} ({})", test.full_name, shown);
}

std::optional<std::size_t> Catalogue::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

const Catalogue::Positions& Catalogue::with_id(const std::string& id) const {
  static const Positions none;
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? found->second : none;
}

const Catalogue::Positions& Catalogue::siblings(std::size_t position) const {
  return by_method_.at(method_key(tests_[position]));
}

TestCase Catalogue::describe(std::size_t position) const {
  const FoundTest& found = tests_[position];
  TestCase test{.name = names_[position], .group = found.type, .properties = found.properties};
  // A row answers to its method's name, as it does natively, and to its own.
  const auto add_names = [&](const char* property, const std::string& native, const std::string& own) {
    test.properties.push_back({property, native});
    if (own != native) test.properties.push_back({property, own});
  };
  if (found.full_name != test.name) add_names("FullyQualifiedName", found.full_name, test.name);
  if (found.display_name != test.name) add_names("DisplayName", found.display_name, test.name);
  if (test.name != method_key(found)) {
    const bool qualified = found.display_name.starts_with(found.type + ".");
    add_names("Name", found.method, found.display_name.substr(qualified ? found.type.size() + 1 : 0));
  }
  return test;
}

}  // namespace muster::dotnet
