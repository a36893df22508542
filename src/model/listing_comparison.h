#pragma once

// Agents must agree on a source's tests, apart from their order and the values of their rows, which may hold a time, a
// path or a random number.

#include <cstddef>
#include <string>
#include <vector>

#include "model/test_case.h"

namespace muster {

/// The same for listings that agree, on every platform.
std::string listing_digest(const std::vector<TestCase>& tests);

/// Enough of a listing to say later what another one has beyond it, in far less memory than its names.
class ListingSketch {
 public:
  ListingSketch() = default;
  explicit ListingSketch(const std::vector<TestCase>& tests);

  std::size_t size() const { return hashes_.size(); }

  /// The first few of `names` that the listing does not have, or has fewer rows of.
  Strings lacks(const Strings& names) const;

 private:
  std::vector<std::size_t> hashes_;
};

}  // namespace muster
