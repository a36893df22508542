#include "files/agent_cache.h"

#include "files/windows_layout.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/upkeep.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr Seconds unused_files_kept_s = 30 * 24 * 3600;

// Runs share these locks, and `trim` needs them to itself.
constexpr const char* layout_lock = "work.lock";
constexpr const char* runners_lock = "cache.lock";

}  // namespace

std::unique_ptr<Workspace> AgentCache::lay_out(const std::string& manifest_hash, const std::string& key,
                                               const BlobCall& fetch) const {
  for (const char* name : {"blobs", "work"}) platform::create_private_folder(folder_ / name);
  const platform::Handle laying_out = platform::lock_shared(folder_ / layout_lock);
  const BlobStore blobs(folder_ / "blobs");
  if (!blobs.check(manifest_hash, Scrutiny::content)) download_blobs({manifest_hash}, blobs, fetch);
  auto workspace = std::make_unique<Workspace>(folder_ / "work", key);
  auto manifest = decode<Manifest>(read_file(blobs.path_of(manifest_hash)));
  if (platform::is_windows) manifest = fit_for_windows(manifest);
  workspace->lay_out(manifest, blobs, [&](const Manifest& absent) {
    download_blobs(blobs.missing(absent, Scrutiny::content), blobs, fetch);
  });
  return workspace;
}

platform::Handle AgentCache::use_runners_folder() const {
  platform::create_private_folder(runners_folder());
  return platform::lock_shared(folder_ / runners_lock);
}

std::uint64_t AgentCache::trim(std::uint64_t most_bytes, const std::stop_token& stop) const {
  std::vector<CacheItem> items = BlobStore(folder_ / "blobs").inventory();
  for (CacheItem& item : Workspace::inventory(folder_ / "work")) items.push_back(std::move(item));
  for (CacheItem& item : items_in(runners_folder())) items.push_back(std::move(item));
  return evict(std::move(items), {most_bytes, unused_files_kept_s, shortfall_at(folder_)}, [&](const CacheItem& item) {
    if (stop.stop_requested()) return false;
    const fs::path parent = item.path.parent_path();
    const auto unused = platform::try_lock(folder_ / (parent == runners_folder() ? runners_lock : layout_lock));
    if (!unused) return false;
    if (parent == folder_ / "work") return Workspace::remove_unless_in_use(item.path);
    platform::remove_tree(item.path);
    return true;
  });
}

}  // namespace muster
