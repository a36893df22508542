#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runners/dotnet/launch.h"
#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

/// Whether listing the module's tests runs none of the team's code, so that its files alone decide the list. It holds
/// when every attribute is one that is known to have constant arguments; any data source or extension breaks it.
bool listing_is_constant(const TestModule& module);

struct Listing {
  std::vector<FoundTest> tests;
  Seconds took_s = 0;
};

/// Keeps a suite's latest listing, if that is constant.
class ListingCache {
 public:
  ListingCache(const SuiteSetup& setup, const StringMap& environment, const fs::path& folder);

  std::optional<Listing> load() const;
  void store(const Listing& listing) const;

 private:
  /// Ties a listing to what it was made from. A file that was cut short would otherwise lose tests unnoticed.
  std::string seal(std::string_view listing) const;

  fs::path file_;
  std::string key_;  ///< Empty if the listing is not constant.
};

}  // namespace muster::dotnet
