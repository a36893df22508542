#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "files/path_map.h"
#include "platform/lookups.h"

namespace muster {

/// Notices when anything on this agent looks for a file that stayed at the desk, in any language and however silently.
/// Any thread may use it.
class MissedFiles {
 public:
  /// Call once the workspace is laid out, and before anything runs in it.
  void watch(const Strings& client_paths, const PathMap& paths);

  /// The client's paths of those that were looked for, and that nothing has made here so far.
  Strings find();

 private:
  std::mutex mutex_;
  std::map<fs::path, std::string> client_paths_;
  std::optional<platform::CreationWatch> creations_;
  std::set<fs::path> sought_;  ///< The system may forget.
};

}  // namespace muster
