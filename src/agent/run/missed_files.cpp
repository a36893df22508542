#include "agent/run/missed_files.h"

namespace muster {
namespace {

/// Vite tries each absolute path below the project first, so "/tmp/shop/a.js" makes it look for the project's "tmp".
bool is_named_like_top_of(const fs::path& path, const fs::path& absolute) {
  const fs::path below_root = absolute.relative_path();
  return !below_root.empty() && path.filename() == *below_root.begin();
}

}  // namespace

void MissedFiles::watch(const Strings& client_paths, const PathMap& paths) {
  const std::scoped_lock lock(mutex_);
  std::vector<fs::path> watched;
  for (const std::string& client_path : client_paths) {
    const fs::path path = paths.locate(client_path);
    if (is_named_like_top_of(path, path) || is_named_like_top_of(path, client_path)) continue;
    std::error_code unreadable;
    // The workspace has served earlier runs.
    if (!fs::is_directory(path.parent_path(), unreadable) || !platform::forget_search_for(path)) continue;
    client_paths_[path] = client_path;
    watched.push_back(path);
  }
  // Making and removing a file leaves the same trace as a search for it.
  if (!creations_.emplace(watched).is_whole()) creations_.reset();
}

Strings MissedFiles::find() {
  const std::scoped_lock lock(mutex_);
  if (!creations_) return {};
  for (const fs::path& path : creations_->unmade()) {
    if (platform::was_sought_in_vain(path)) sought_.insert(path);
  }
  Strings missed;
  for (const fs::path& path : creations_->unmade()) {
    std::error_code unreadable;
    if (sought_.contains(path) && !fs::exists(path, unreadable)) missed.push_back(client_paths_.at(path));
  }
  return missed;
}

}  // namespace muster
