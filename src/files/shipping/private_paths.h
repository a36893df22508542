#pragma once

// What must not leave the user's machine by accident. All paths are absolute.

#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster {

/// Whether `folder` is the user's home, one above it, or a whole disk.
bool holds_home(const fs::path& folder);

/// Whether a runner may ship `folder` unasked. One that holds the home folder may not be, and then the suite's own
/// `files` must say what is needed: throws InputError if it has none.
bool may_ship_whole(const fs::path& folder, const Strings& files);

/// What is not shipped even when a pattern matches it: git's records, and Muster's own login, keys and data.
class NeverShipped {
 public:
  /// The folders around the real folder `project` do not count, so that it may lie in an agent's workspace.
  explicit NeverShipped(const fs::path& project);

  bool includes(const std::string& real_path) const;

 private:
  std::string project_;
  Strings musters_own_;
};

}  // namespace muster
