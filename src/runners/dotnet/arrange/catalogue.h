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

  Catalogue(std::vector<FoundTest> tests, const TestModule& module);

  std::size_t size() const { return tests_.size(); }
  const FoundTest& operator[](std::size_t position) const { return tests_[position]; }
  const std::string& name(std::size_t position) const { return names_[position]; }

  /// The position of each name. Rows whose values differ from one listing to the next stand for one another.
  std::vector<std::optional<std::size_t>> find(const std::vector<std::string_view>& names) const;

  /// Empty for an unknown id.
  const Positions& with_id(const std::string& id) const;

  /// The rows of a test's method, itself included. The test need not be listed.
  const Positions& siblings(const FoundTest& test) const;
  const Positions& siblings(std::size_t position) const { return siblings(tests_[position]); }

  /// Those of the siblings that are shown as `display_name`.
  const Positions& rows_shown_as(const FoundTest& test, const std::string& display_name) const;

  /// The test that was listed without its rows, of which `name` may be one.
  std::optional<std::size_t> hiding_row(std::string_view name) const;

  TestCase describe(std::size_t position) const;

 private:
  bool hides_rows(std::size_t position) const;

  std::vector<FoundTest> tests_;
  const TestModule& module_;
  Strings names_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, Positions> by_id_;
  std::unordered_map<std::string, Positions> by_method_;
  std::unordered_map<std::string, Positions> by_row_;
};

/// A test's name, unless another has the same. A name of the author's own choice is part of it only among other rows.
std::string spell_name(const FoundTest& test, bool has_siblings);

/// With the properties that the native runner's filter and reports know.
TestCase describe_test(const FoundTest& found, const std::string& name, const TestModule& module);

/// "Shop.Cart.Adds".
std::string method_key(const FoundTest& test);

}  // namespace muster::dotnet
