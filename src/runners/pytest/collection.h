#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "files/path_map.h"
#include "model/test_case.h"
#include "runners/pytest/channel.h"

namespace muster::pytest {

/// What one interpreter collected. Tests are known by name, since another interpreter may find them in another order.
class Collection {
 public:
  /// A module, class or folder that gave no tests.
  struct Gap {
    std::string name;
    std::string reason;
  };

  explicit Collection(PathMap paths) : paths_(std::move(paths)) {}

  /// False if the message is not part of a listing.
  bool add(const Message& message);

  /// Skipped modules count as tests, as they do in pytest's summary. A selector is the fingerprint and a position.
  std::vector<TestCase> tests() const;
  const std::vector<Gap>& broken() const { return broken_; }

  /// Whether there were tests for the user's options, such as -k, to choose among.
  bool is_filtered() const { return filtered_; }
  const Strings& empty_paths() const { return empty_paths_; }

  /// The test's place among pytest's items.
  std::optional<std::size_t> position_of(const std::string& name) const;
  std::string why_missing(const std::string& name) const;

  /// Equal for two collections of the same names, in whatever order.
  std::string fingerprint() const;

  /// This collection under the names of another, if theirs differ only in values that each process drew.
  std::optional<Collection> named_like(const Collection& listed) const;

 private:
  struct Item {
    std::string name;
    std::string scope;
    std::string markers;
    Strings ties;
  };

  void add_item(const Message& message);
  Strings names() const;

  PathMap paths_;
  std::vector<Item> items_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<Gap> skipped_;
  std::vector<Gap> broken_;
  std::uint64_t sum_of_hashes_ = 0;
  bool filtered_ = false;
  Strings empty_paths_;
};

/// These read a selector.
std::string_view listed_fingerprint(const TestCase& test);
std::size_t listed_position(const TestCase& test);

}  // namespace muster::pytest
