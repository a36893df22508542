#pragma once

// What some common programs do at each start, whatever the tests are. If it all counted, their tests would never be
// reused.

#include "platform/tracing.h"
#include "reuse/places.h"

namespace muster::reuse {

bool is_routine_of_chromium(const platform::Access& access, const Places& places);

/// Patterns for the names that matter to a program which lists a folder.
Strings names_sought(const platform::Access& listing, const Places& places);

/// NUnit's engine lists its own folder and all above it for extensions, before it loads the framework and any test.
class ExtensionSearch {
 public:
  void see_reading(const std::string& path, int thread);

  /// Empty for any other listing.
  Strings names_sought(const std::string& folder, int thread) const;

  /// As it lists a folder, .NET asks what each link there leads to, whatever its name.
  bool passes_over(const platform::Access& access, const Places& places) const;

 private:
  std::string engine_;  ///< Empty unless the search may be under way.
  int thread_ = 0;
  bool has_ended_ = false;  ///< For good, since a test may read the engine's file too.
};

}  // namespace muster::reuse
