#include "controller/storage/file_store.h"

#include <algorithm>
#include <limits>

#include "base/crypto.h"
#include "base/error.h"
#include "files/manifest.h"
#include "platform/files.h"
#include "platform/upkeep.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr Seconds upload_awaited_s = 3600;
constexpr Seconds unused_files_kept_s = 30 * day_s;
constexpr std::uint64_t most_manifest_bytes = std::uint64_t{128} << 20;
constexpr std::size_t most_contents_remembered = 8;

// Its client has yet to read the results and fetch the artifacts.
constexpr Seconds ended_run_kept_s = 15 * 60;

// Uploads leave the store these shares of a disk's ample room: at most 256 MiB and 64 MiB.
constexpr unsigned share_kept_from_artifacts = 4;
constexpr unsigned share_kept_from_shipped = 16;

std::uint64_t bytes_to_come(const Pack& pack) {
  std::uint64_t bytes = 0;
  for (const BlobChunk& chunk : pack.chunks) {
    // One that is over the limit needs no room: it is refused as it is read.
    if (chunk.blob_size <= most_blob_bytes) bytes += chunk.blob_size - std::min(chunk.offset, chunk.blob_size);
  }
  return bytes;
}

}  // namespace

BlobStore FileStore::store_in(const char* kind, const std::string& name) const {
  if (!leads_()) throw Outage("another controller may have taken over");
  platform::create_private_folder(folder_ / kind);
  return BlobStore(folder_ / kind / name);
}

BlobStore FileStore::shipped(const std::string& project) const {
  return store_in(shipped_folder, sha256(project).substr(0, 32));
}

BlobStore FileStore::artifacts(RunId run) const { return store_in(artifacts_folder, std::to_string(run)); }

bool FileStore::make_room(std::uint64_t bytes, unsigned share_kept_free) {
  const auto lacking = [&]() -> std::uint64_t {
    const std::optional<platform::DiskRoom> room = platform::room_for(folder_);
    if (!room) return 0;
    const std::uint64_t wanted = bytes + (ample_room(room->capacity) / share_kept_free);
    return wanted - std::min(wanted, room->free);
  };
  const std::uint64_t shortfall = lacking();
  if (shortfall == 0) return true;
  trim_shipped({.bytes = std::numeric_limits<std::uint64_t>::max(), .shortfall = shortfall}, {});
  return lacking() == 0;
}

void FileStore::make_room_for_shipped(const Pack& pack) {
  if (make_room(bytes_to_come(pack), share_kept_from_shipped)) return;
  has_refused_upload_ = true;
  throw Error("the controller's disk has no room for the run's files",
              "ship less, or free some of " + folder_.string());
}

void FileStore::make_room_for_artifacts(const Pack& pack) {
  if (make_room(bytes_to_come(pack), share_kept_from_artifacts)) return;
  // As bad input it is not tried again, which would hold the test's slot.
  throw InputError("the controller's disk has no room for them");
}

std::optional<Manifest> FileStore::manifest_of(const RunFiles& run_files) const {
  const BlobStore store = shipped(run_files.project);
  if (store.check(run_files.manifest, Scrutiny::stamp).value_or(0) > most_manifest_bytes) {
    throw InputError("the list of shipped files is over the limit of 128 MiB", "ship fewer files, or an archive");
  }
  if (!store.check(run_files.manifest, Scrutiny::content)) return std::nullopt;
  return decode<Manifest>(read_file(store.path_of(run_files.manifest)));
}

std::shared_ptr<const FileStore::Claim> FileStore::claim(const RunFiles& run_files) {
  const auto claim = std::make_shared<Claim>(Claim{run_files});
  if (run_files.manifest.empty()) return claim;
  {
    const std::scoped_lock lock(claims_mutex_);
    std::erase_if(claims_, [](const auto& old) { return old.expired(); });
    claims_.push_back(claim);
    // An upload that never fitted must not keep its part of the disk for an hour.
    if (has_refused_upload_.exchange(false)) awaited_until_.clear();
  }
  if (const std::optional<Manifest> manifest = manifest_of(run_files)) {
    validate(*manifest);
    claim->missing = shipped(run_files.project).missing(*manifest, Scrutiny::stamp);
  } else {
    claim->missing = {run_files.manifest};
  }
  const std::scoped_lock lock(claims_mutex_);
  awaited_until_[run_files] = steady_now() + upload_awaited_s;
  if (claim->missing.empty()) awaited_until_.erase(run_files);
  return claim;
}

FileStore::Contents FileStore::read_contents(const RunFiles& run_files) const {
  Contents contents{shipped(run_files.project)};
  if (run_files.manifest.empty()) return contents;
  contents.hashes.insert(run_files.manifest);
  for (ManifestEntry& entry : manifest_of(run_files).value_or(Manifest()).entries) {
    if (entry.kind == EntryKind::file) contents.hashes.insert(std::move(entry.content));
  }
  return contents;
}

std::shared_ptr<const FileStore::Contents> FileStore::contents_of(RunId run) {
  const std::scoped_lock lock(contents_mutex_);
  if (const auto known = contents_.find(run); known != contents_.end()) return known->second;
  const Plan plan = reader_.plan(run);
  auto contents = std::make_shared<const Contents>(read_contents({plan.project, plan.manifest}));
  if (contents_.size() == most_contents_remembered) contents_.erase(contents_.begin());
  // A lost manifest may yet be sent again.
  if (contents->hashes.size() > 1) contents_[run] = contents;
  return contents;
}

void FileStore::tidy(Store& writer, const Retention& retention, const std::stop_token& stop) {
  // Files go first, since on a full disk even removing runs takes room.
  const CacheBounds shipped_bounds{retention.shipped_bytes, unused_files_kept_s, shortfall_at(folder_)};
  trim_shipped(shipped_bounds, stop);
  const Seconds now = unix_now();
  for (bool more = true; more;) {
    more = writer.remove_old_runs(now - retention.runs_s, retention.most_runs, now - ended_run_kept_s) &&
           !stop.stop_requested();
  }
  trim_artifacts(retention, stop);
  for (bool more = true; more && !stop.stop_requested();)
    more = writer.trim_output(retention.output_bytes, now - ended_run_kept_s);
}

void FileStore::trim_artifacts(const Retention& retention, const std::stop_token& stop) {
  std::vector<CacheItem> items;
  for (CacheItem& item : items_in(folder_ / artifacts_folder)) {
    const std::optional<double> run = parse_number(item.path.filename().string());
    if (!run) continue;
    // A run that is gone counts as ended long ago, and a live one as never.
    item.used_at = reader_.run_ended_at(static_cast<RunId>(*run)).value_or(0);
    items.push_back(std::move(item));
  }
  const Seconds oldest_s = std::min(retention.artifacts_s, unix_now() - 1);
  evict(std::move(items), {retention.artifact_bytes, oldest_s}, [&](const CacheItem& item) {
    if (stop.stop_requested() || !leads_() || item.used_at > unix_now() - ended_run_kept_s) return false;
    platform::remove_tree(item.path);
    return true;
  });
}

/// Claims come first: one ends only once its run is in the store.
std::set<fs::path> FileStore::files_in_use() {
  std::set<RunFiles> consignments;
  std::erase_if(awaited_until_, [](const auto& awaited) { return awaited.second < steady_now(); });
  for (const auto& [run_files, until] : awaited_until_) consignments.insert(run_files);
  for (const std::weak_ptr<const Claim>& weak : claims_) {
    if (const auto claim = weak.lock()) consignments.insert(claim->run_files);
  }
  for (const LiveRunRecord& run : reader_.live_runs()) {
    const Plan plan = reader_.plan(run.id);
    consignments.insert({plan.project, plan.manifest});
  }
  std::set<fs::path> files;
  for (const RunFiles& run_files : consignments) {
    try {
      const Contents contents = read_contents(run_files);
      for (const std::string& hash : contents.hashes) files.insert(contents.store.path_of(hash));
    } catch (const InputError&) {
      continue;  // No run starts from a bad manifest.
    }
  }
  return files;
}

void FileStore::trim_shipped(const CacheBounds& bounds, const std::stop_token& stop) {
  std::vector<CacheItem> items;
  for (const fs::path& project : entries_of(folder_ / shipped_folder)) {
    for (CacheItem& item : BlobStore(project).inventory()) items.push_back(std::move(item));
  }
  std::unique_lock lock(claims_mutex_, std::defer_lock);
  std::set<fs::path> in_use;
  evict(std::move(items), bounds, [&](const CacheItem& item) {
    if (!lock) {
      lock.lock();
      in_use = files_in_use();
    }
    if (stop.stop_requested() || !leads_() || in_use.contains(fs::path(item.path).replace_extension())) return false;
    platform::remove_tree(item.path);
    return true;
  });
}

}  // namespace muster
