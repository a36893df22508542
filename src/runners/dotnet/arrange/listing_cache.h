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

/// Keeps a suite's latest listing. One that is not constant is only a prediction, and is kept only for a run that will
/// have a host run the whole assembly, and so see for itself.
class ListingCache {
 public:
  ListingCache(const SuiteSetup& setup, const StringMap& environment, const fs::path& folder);

  bool is_constant() const { return is_constant_; }

  std::optional<Listing> load() const;
  void store(const Listing& listing) const;
  void forget() const;

 private:
  /// Ties a listing to what it was made from. A file that was cut short would otherwise lose tests unnoticed.
  std::string seal(std::string_view listing) const;

  fs::path file_;
  bool is_constant_;
  std::string key_;
};

}  // namespace muster::dotnet
