#pragma once

// Learning afterwards, and at no cost to any process, what became of paths that did not exist. Linux only.

#include <map>
#include <set>
#include <vector>

#include "base/file.h"
#include "platform/io.h"

namespace muster::platform {

/// Whether any process has looked for a missing path, or for something below it. Linux remembers that in its cache of
/// names, though not on every file system, and not for long when memory is short. False if it does not say.
bool was_sought_in_vain(const fs::path& path);

/// Makes Linux forget that. False if it cannot.
bool forget_search_for(const fs::path& path);

/// Notices which of some paths come into being, even for a moment.
class CreationWatch {
 public:
  explicit CreationWatch(const std::vector<fs::path>& paths);

  /// Whether it sees them all. Otherwise a path may stay `unmade` although it was made.
  bool is_whole() const { return is_whole_; }

  const std::set<fs::path>& unmade();

 private:
  std::set<fs::path> unmade_;
  Handle events_;
  std::map<int, fs::path> folders_;
  bool is_whole_ = false;
};

}  // namespace muster::platform
