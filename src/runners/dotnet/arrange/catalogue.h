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

  explicit Catalogue(std::vector<FoundTest> tests);

  std::size_t size() const { return tests_.size(); }
  const FoundTest& operator[](std::size_t position) const { return tests_[position]; }
  const std::string& name(std::size_t position) const { return names_[position]; }
  std::optional<std::size_t> find(const std::string& name) const;

  /// Empty for an unknown id.
  const Positions& with_id(const std::string& id) const;

  /// The rows of a test's method, itself included.
  const Positions& siblings(std::size_t position) const;

  /// With the properties that the native runner's filter knows.
  TestCase describe(std::size_t position) const;

 private:
  std::string spell(std::size_t position) const;

  std::vector<FoundTest> tests_;
  Strings names_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, Positions> by_id_;
  std::unordered_map<std::string, Positions> by_method_;
};

}  // namespace muster::dotnet
