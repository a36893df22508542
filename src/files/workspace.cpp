#include "files/workspace.h"

#include <fmt/core.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/crypto.h"
#include "base/error.h"
#include "files/manifest.h"
#include "files/shipping/file_index.h"
#include "platform/files.h"

namespace muster {
namespace {

using platform::FileKind;
using platform::FileStamp;

/// Removes from a folder whatever the manifest does not have in just that form.
class Sweep {
 public:
  Sweep(const Manifest& manifest, KnownFiles known) : known_(std::move(known)), absent_(manifest.entries.size()) {
    for (const ManifestEntry& entry : manifest.entries) {
      std::string_view path = entry.path;
      absent_.emplace(path, &entry);
      if (entry.kind == EntryKind::folder) folders_.insert(path);
      for (std::size_t slash = path.rfind('/'); slash != std::string_view::npos; slash = path.rfind('/')) {
        path = path.substr(0, slash);
        if (!folders_.insert(path).second) break;
      }
    }
  }

  void visit(const std::string& root, const std::string& folder) {
    platform::list_folder(root + "/" + folder, [&](std::string_view name, const FileStamp& stamp) {
      const std::string path = folder + std::string(name);
      if (stamp.kind == FileKind::folder && folders_.contains(path)) {
        if ((stamp.mode & 0700U) != 0700U)
          fs::permissions(root + "/" + path, fs::perms::owner_all, fs::perm_options::add);
        absent_.erase(path);
        visit(root, path + "/");
      } else if (!keep(path, stamp)) {
        platform::remove_tree(root + "/" + path);
        if (platform::stamp_of(root + "/" + path)) throw Error(fmt::format("cannot remove {}/{}", root, path));
      }
    });
  }

  bool is_absent(const ManifestEntry& entry) const { return absent_.contains(entry.path); }
  FileIndex take_kept() { return std::move(kept_); }

 private:
  bool keep(const std::string& path, const FileStamp& stamp) {
    const auto wanted = absent_.find(path);
    const auto known = known_.find(path);
    if (wanted == absent_.end() || known == known_.end() || known->second.entry != *wanted->second ||
        !is_unchanged(known->second, stamp)) {
      return false;
    }
    absent_.erase(wanted);
    kept_.files.push_back(std::move(known->second));
    return true;
  }

  KnownFiles known_;
  std::unordered_map<std::string_view, const ManifestEntry*> absent_;
  std::unordered_set<std::string_view> folders_;
  FileIndex kept_;
};

/// A container leaves files that the agent may not delete, and a test could pass on them. The whole folder then makes
/// way for an empty one.
Sweep sweep_or_replace(const fs::path& root, const Manifest& manifest, const fs::path& index_file) {
  try {
    Sweep sweep(manifest, load_index(index_file));
    sweep.visit(root.string(), "");
    return sweep;
  } catch (const std::runtime_error& stuck) {
    const fs::path aside = root.string() + ".stale-" + random_hex(4);
    std::error_code error;
    fs::rename(root, aside, error);
    if (error) throw Error(fmt::format("an earlier run left files behind: {}", stuck.what()), "remove them");
    platform::remove_tree(aside);
    fs::create_directories(root);
    return {manifest, {}};
  }
}

}  // namespace

Workspace::Workspace(const fs::path& parent, const std::string& key) {
  fs::create_directories(parent);
  for (int copy = 1; !lock_; ++copy) {
    root_ = fs::canonical(parent) / fmt::format("{}-{}", sha256(key).substr(0, 8), copy);
    lock_ = platform::try_lock(root_.string() + ".lock").value_or(platform::Handle());
  }
  mark_used(root_.string() + ".lock");
  // A test may have put a link in its place, and the sweep would then empty whatever that leads to.
  if (platform::stamp_of(root_.string()).value_or(FileStamp()).kind != FileKind::folder) platform::remove_tree(root_);
  fs::create_directories(root_);
  fs::permissions(root_, fs::perms::owner_all, fs::perm_options::add);
}

std::vector<CacheItem> Workspace::inventory(const fs::path& parent) {
  std::map<fs::path, CacheItem> by_root;
  for (const CacheItem& part : items_in(parent)) {
    const std::string name = part.path.filename().string();
    const fs::path root = parent / name.substr(0, name.find('.', 1));
    CacheItem& whole = by_root[root];
    whole = {root, whole.bytes + part.bytes, std::max(whole.used_at, part.used_at)};
  }
  std::vector<CacheItem> items;
  items.reserve(by_root.size());
  for (auto& [root, item] : by_root) items.push_back(std::move(item));
  return items;
}

bool Workspace::remove_unless_in_use(const fs::path& root) {
  const std::optional<platform::Handle> unused = platform::try_lock(root.string() + ".lock");
  if (!unused) return false;
  for (const fs::path& part : entries_of(root.parent_path())) {
    if (part == root || part.string().starts_with(root.string() + ".")) platform::remove_tree(part);
  }
  return true;
}

void Workspace::lay_out(const Manifest& manifest, const BlobStore& blobs,
                        const std::function<void(const Manifest&)>& fetch) {
  validate(manifest);
  const fs::path index_file = root_.string() + ".index";
  Sweep sweep = sweep_or_replace(root_, manifest, index_file);
  Manifest absent;
  for (const ManifestEntry& entry : manifest.entries) {
    if (sweep.is_absent(entry)) absent.entries.push_back(entry);
  }
  if (absent.entries.empty()) return;

  fetch(absent);
  FileIndex index = sweep.take_kept();
  const std::size_t kept = index.files.size();
  for (const ManifestEntry& entry : absent.entries) {
    const fs::path path = (root_ / entry.path).make_preferred();
    fs::create_directories(entry.kind == EntryKind::folder ? path : path.parent_path());
    if (entry.kind == EntryKind::link) fs::create_symlink(entry.content, path);
    if (entry.kind != EntryKind::file) continue;
    fs::copy_file(blobs.path_of(entry.content), path);
    fs::permissions(path, static_cast<fs::perms>(entry.mode) & fs::perms::all);
    // The client's time also makes any later write show, however soon it comes.
    platform::set_modified_time(path, entry.modified_ns);
    index.files.push_back(remember(entry, platform::stamp_of(path.string()).value_or(FileStamp())));
  }
  if (index.files.size() > kept) save_index(index_file, index);
}

}  // namespace muster
