#include "files/shipping/outgoing_files.h"

#include <set>
#include <utility>

#include "files/manifest.h"

namespace muster {

OutgoingFiles::OutgoingFiles(Manifest manifest, PathOf path_of) : manifest_(std::move(manifest)), path_of_(path_of) {
  index();
}

void OutgoingFiles::index() {
  entries_by_hash_.clear();
  for (std::size_t at = 0; at < manifest_.entries.size(); ++at) {
    if (manifest_.entries[at].kind == EntryKind::file) entries_by_hash_.emplace(manifest_.entries[at].content, at);
  }
}

std::optional<fs::path> OutgoingFiles::locate(const std::string& hash) const {
  const auto found = entries_by_hash_.find(hash);
  if (found == entries_by_hash_.end()) return std::nullopt;
  const std::string& name = manifest_.entries[found->second].path;
  const auto copy = snapshots_by_name_.find(name);
  return copy != snapshots_by_name_.end() ? copy->second : path_of_(name);
}

bool OutgoingFiles::snapshot_changed(const Strings& hashes) {
  const std::set<std::string_view> wanted(hashes.begin(), hashes.end());
  const std::size_t snapshots_before = snapshots_by_name_.size();
  std::set<std::string> deleted;
  for (ManifestEntry& entry : manifest_.entries) {
    if (entry.kind != EntryKind::file || !wanted.contains(entry.content) || snapshots_by_name_.contains(entry.path)) {
      continue;
    }
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(path_of_(entry.path).string());
    if (!stamp) {
      deleted.insert(entry.path);
    } else if (stamp->size != entry.size || stamp->modified_ns != entry.modified_ns) {
      snapshot(entry, *stamp);
    }
  }
  if (deleted.empty() && snapshots_by_name_.size() == snapshots_before) return false;
  std::erase_if(manifest_.entries, [&](const ManifestEntry& entry) { return deleted.contains(entry.path); });
  index();
  return true;
}

void OutgoingFiles::snapshot(ManifestEntry& entry, const platform::FileStamp& stamp) {
  if (!snapshots_folder_) snapshots_folder_ = std::make_unique<platform::TemporaryFolder>();
  const fs::path copy = snapshots_folder_->path() / std::to_string(snapshots_by_name_.size());
  std::ofstream file = create_file(copy);
  read_in_pieces(path_of_(entry.path), stamp.size, [&](std::string_view piece) { file << piece; });
  close_file(file, copy);
  entry.size = fs::file_size(copy);
  entry.modified_ns = stamp.modified_ns;
  entry.content = hash_file(copy);
  snapshots_by_name_.emplace(entry.path, copy);
}

}  // namespace muster
