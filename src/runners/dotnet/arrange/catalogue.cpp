#include "runners/dotnet/arrange/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/traits.h"

namespace muster::dotnet {
namespace {

const Catalogue::Positions& positions_in(const std::unordered_map<std::string, Catalogue::Positions>& index,
                                         const std::string& key) {
  static const Catalogue::Positions none;
  const auto found = index.find(key);
  return found != index.end() ? found->second : none;
}

}  // namespace

std::string method_key(const FoundTest& test) { return test.type + "." + test.method; }

Catalogue::Catalogue(std::vector<FoundTest> tests, const TestModule& module)
    : tests_(std::move(tests)), module_(module) {
  for (std::size_t position = 0; position < tests_.size(); ++position) {
    const FoundTest& test = tests_[position];
    const std::string method = method_key(test);
    by_id_[test.id].push_back(position);
    by_method_[method].push_back(position);
    by_row_[method + '\n' + test.display_name].push_back(position);
  }
  std::unordered_map<std::string, std::size_t> uses;
  for (std::size_t position = 0; position < tests_.size(); ++position) {
    const std::string spelled = spell_name(tests_[position], siblings(position).size() > 1);
    std::string name = spelled;
    while (!by_name_.emplace(name, position).second) name = fmt::format("{} #{}", spelled, ++uses[spelled] + 1);
    names_.push_back(std::move(name));
  }
}

std::string spell_name(const FoundTest& test, bool has_siblings) {
  const std::string& shown = test.display_name;
  if (shown.starts_with(test.full_name)) return shown;               // xUnit
  if (test.full_name.ends_with("." + shown)) return test.full_name;  // NUnit, and any test without rows
  const std::string_view row = std::string_view(shown).substr(std::min(test.method.size(), shown.size()));
  if (shown.starts_with(test.method) && trim(row).starts_with('(')) return test.full_name + std::string(row);
  return has_siblings ? fmt::format("{} ({})", test.full_name, shown) : test.full_name;
}

std::vector<std::optional<std::size_t>> Catalogue::find(const std::vector<std::string_view>& names) const {
  std::vector<std::optional<std::size_t>> positions;
  std::vector<bool> is_named(tests_.size());
  std::map<std::string_view, Positions> unknown;
  for (const std::string_view name : names) {
    const auto found = by_name_.find(std::string(name));
    if (found != by_name_.end()) is_named[found->second] = true;
    if (found == by_name_.end()) unknown[name_without_row(name)].push_back(positions.size());
    positions.push_back(found != by_name_.end() ? std::optional(found->second) : std::nullopt);
  }
  std::map<std::string_view, Positions> unnamed;
  for (std::size_t position = 0; !unknown.empty() && position < tests_.size(); ++position) {
    if (!is_named[position]) unnamed[name_without_row(names_[position])].push_back(position);
  }
  for (const auto& [method, indexes] : unknown) {
    // With more rows left over than that, some belong to another batch, and there is no telling which.
    const Positions& rows = unnamed[method];
    for (std::size_t row = 0; rows.size() == indexes.size() && row < rows.size(); ++row)
      positions[indexes[row]] = rows[row];
  }
  return positions;
}

const Catalogue::Positions& Catalogue::with_id(const std::string& id) const { return positions_in(by_id_, id); }

const Catalogue::Positions& Catalogue::siblings(const FoundTest& test) const {
  return positions_in(by_method_, method_key(test));
}

const Catalogue::Positions& Catalogue::rows_shown_as(const FoundTest& test, const std::string& display_name) const {
  return positions_in(by_row_, method_key(test) + '\n' + display_name);
}

bool Catalogue::hides_rows(std::size_t position) const {
  // NUnit lists every row.
  return tests_[position].fixture.empty() && siblings(position).size() == 1 && !contains(names_[position], "(");
}

std::optional<std::size_t> Catalogue::hiding_row(std::string_view name) const {
  const auto found = by_name_.find(std::string(name_without_row(name)));
  return found != by_name_.end() && hides_rows(found->second) ? std::optional(found->second) : std::nullopt;
}

TestCase Catalogue::describe(std::size_t position) const {
  TestCase test = describe_test(tests_[position], names_[position], module_);
  test.hides_rows = hides_rows(position);
  return test;
}

TestCase describe_test(const FoundTest& found, const std::string& name, const TestModule& module) {
  TestCase test{.name = name, .group = found.type, .properties = found.properties};
  // A row answers to its method's name, as it does natively, and to its own.
  const auto add_names = [&](const char* property, const std::string& native, const std::string& own) {
    test.properties.push_back({property, native});
    if (own != native) test.properties.push_back({property, own});
  };
  if (found.full_name != test.name) add_names("FullyQualifiedName", found.full_name, test.name);
  if (found.display_name != test.name) add_names("DisplayName", found.display_name, test.name);
  const bool qualified = found.display_name.starts_with(found.type + ".");
  const std::string short_name = found.display_name.substr(qualified ? found.type.size() + 1 : 0);
  if (test.name != method_key(found)) {
    add_names("Name", found.method, short_name);
  } else if (short_name != found.method) {
    add_names("Name", short_name, module.framework == TestFramework::mstest ? short_name : found.method);
  }
  test.properties.push_back({storage_trait, module.file.filename().string()});
  return test;
}

}  // namespace muster::dotnet
