#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/test_case.h"
#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

/// An assembly's tests as this agent lists them, each under a name of its own. Agents exchange only those names,
/// because a framework's ids can depend on the assembly's path or on a row's position.
class Catalogue {
 public:
  using Positions = std::vector<std::size_t>;

  Catalogue(std::vector<FoundTest> tests, TestFramework framework);

  std::size_t size() const { return tests_.size(); }
  const std::vector<FoundTest>& tests() const { return tests_; }
  const FoundTest& operator[](std::size_t position) const { return tests_[position]; }
  const std::string& name(std::size_t position) const { return names_[position]; }

  bool has(const std::string& name) const { return by_name_.contains(name); }

  /// The position of each name. Rows whose values differ from one listing to the next stand for one another.
  std::vector<std::optional<std::size_t>> find(const std::vector<std::string_view>& names) const;

  /// Empty for an unknown id.
  const Positions& with_id(const std::string& id) const;

  /// The rows of a test's method, itself included. The test need not be listed.
  const Positions& siblings(const FoundTest& test) const;
  const Positions& siblings(std::size_t position) const { return siblings(tests_[position]); }

  /// Those of the siblings that are shown as `display_name`.
  const Positions& rows_shown_as(const FoundTest& test, const std::string& display_name) const;

  /// With the properties that the native runner's filter knows.
  TestCase describe(std::size_t position) const { return describe(tests_[position], names_[position]); }

  /// The same for a test that a host ran and the listing lacks.
  TestCase describe_unlisted(const FoundTest& test) const { return describe(test, spell(test)); }

 private:
  std::string spell(const FoundTest& test) const;
  TestCase describe(const FoundTest& found, const std::string& name) const;

  std::vector<FoundTest> tests_;
  TestFramework framework_;
  Strings names_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, Positions> by_id_;
  std::unordered_map<std::string, Positions> by_method_;
  std::unordered_map<std::string, Positions> by_row_;
};

/// "Shop.Cart.Adds".
std::string method_key(const FoundTest& test);

}  // namespace muster::dotnet
