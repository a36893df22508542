#include "model/listing_comparison.h"

#include <algorithm>
#include <unordered_map>

#include "base/crypto.h"

namespace muster {
namespace {

constexpr std::size_t most_differences_named = 10;

/// "test_sum" for "test_sum[1-2]", and "Sums" for "Sums(a: 1)". Brackets in a file's or a class's name hold no row.
std::string_view without_row(std::string_view name) {
  if (!name.ends_with(']') && !name.ends_with(')')) return name;
  const std::size_t after_file = name.find("::");
  const std::size_t row = name.find_first_of("[(", after_file == std::string_view::npos ? 0 : after_file);
  return name.substr(0, row != std::string_view::npos ? row : name.find_first_of("[("));
}

std::size_t hash_without_row(std::string_view name) { return std::hash<std::string_view>()(without_row(name)); }

}  // namespace

std::string listing_digest(const std::vector<TestCase>& tests) {
  std::vector<std::string_view> names;
  names.reserve(tests.size());
  for (const TestCase& test : tests) names.push_back(without_row(test.name));
  std::ranges::sort(names);
  std::string all;
  for (const std::string_view name : names) all.append(name).push_back('\n');
  return sha256(all);
}

ListingSketch::ListingSketch(const std::vector<TestCase>& tests) {
  hashes_.reserve(tests.size());
  for (const TestCase& test : tests) hashes_.push_back(hash_without_row(test.name));
}

Strings ListingSketch::lacks(const Strings& names) const {
  std::unordered_map<std::size_t, std::ptrdiff_t> rows_left;
  for (const std::size_t hash : hashes_) ++rows_left[hash];
  Strings lacked;
  for (const std::string& name : names) {
    if (--rows_left[hash_without_row(name)] < 0 && lacked.size() < most_differences_named) lacked.push_back(name);
  }
  return lacked;
}

}  // namespace muster
