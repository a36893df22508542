#include "agent/environment/disks.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "files/agent_cache.h"
#include "platform/files.h"
#include "platform/mishaps.h"

namespace muster {
namespace {

constexpr std::uint64_t least_room_bytes = std::uint64_t{256} * 1024;

/// A disk with more room cannot be filled and emptied between two calls of `full_disk`, which are half a second apart.
constexpr std::uint64_t quickly_filled_bytes = std::uint64_t{4} << 30U;

std::vector<fs::path> own_folders(const fs::path& agent_folder) {
  std::error_code unknown;
  return {agent_folder, fs::temp_directory_path(unknown)};
}

bool has_less_than(const fs::path& folder, std::uint64_t bytes) {
  const std::optional<platform::DiskRoom> room = platform::room_for(folder);
  return room && room->free < bytes;
}

std::string disk_of(const fs::path& folder) { return "the disk that holds " + folder.string(); }

/// The files below `folder` that have changed since `unix_time`, if it is on `disk`.
std::vector<CacheItem> files_written(const fs::path& folder, std::uint64_t disk, Seconds unix_time) {
  const std::optional<platform::DiskRoom> room = platform::room_for(folder);
  if (!room || room->disk != disk) return {};
  std::vector<CacheItem> files = files_in(folder);
  std::erase_if(files, [&](const CacheItem& file) { return file.used_at < unix_time; });
  for (CacheItem& file : files) file.bytes = room->bytes_per_file > 0 ? room->bytes_per_file : file.bytes;
  return files;
}

std::uint64_t bytes_in(const std::vector<CacheItem>& files) {
  std::uint64_t bytes = 0;
  for (const CacheItem& file : files) bytes += file.bytes;
  return bytes;
}

/// The small ones stay, since they may be a host's report or another test's.
void remove_bulk(std::vector<CacheItem> files) {
  std::ranges::sort(files, std::greater(), &CacheItem::bytes);
  const std::uint64_t bulk = bytes_in(files) / 10 * 9;
  std::uint64_t removed = 0;
  for (auto file = files.begin(); removed < bulk; removed += file++->bytes) platform::remove_tree(file->path);
}

}  // namespace

std::string full_disk(const fs::path& agent_folder) {
  for (const fs::path& folder : own_folders(agent_folder)) {
    if (!has_less_than(folder, quickly_filled_bytes)) continue;
    platform::record_mishap(platform::Mishap::little_room, disk_of(folder));
    if (has_less_than(folder, least_room_bytes)) return disk_of(folder) + " is full";
  }
  return {};
}

void make_room(const AgentContext& agent_context) {
  platform::remove_abandoned_folders();
  AgentCache(agent_context.folder).trim(std::numeric_limits<std::uint64_t>::max(), {});
}

DiskWatch::DiskWatch(const AgentContext& agent_context, RunFolders folders)
    : agent_context_(agent_context), folders_(std::move(folders)) {
  std::vector<fs::path> watched = own_folders(agent_context.folder);
  if (!folders_.in_place.empty()) watched.push_back(folders_.in_place);
  for (fs::path& folder : watched) {
    if (const auto room = platform::room_for(folder)) disks_.push_back({std::move(folder), *room});
  }
}

std::string DiskWatch::excuse(const Failure& failure) const {
  for (const Disk& disk : disks_) {
    if (has_less_than(disk.folder, least_room_bytes)) return excuse_on_full(disk, failure);
  }
  // Whoever hit the limit may have cleared up already.
  if (!failure.mentions_full_disk()) return {};
  for (const Disk& disk : disks_) {
    const std::uint64_t ample = ample_room(disk.before.capacity);
    if (disk.before.free >= ample && !has_less_than(disk.folder, ample)) continue;
    make_room(agent_context_);
    return disk_of(disk.folder) + " is nearly full";
  }
  // The words alone prove nothing, as a test may only pretend that a disk is full.
  const auto had_little_room = [](const Disk& disk) { return disk.before.free < quickly_filled_bytes; };
  if (std::ranges::none_of(disks_, had_little_room) &&
      !platform::mishap_since(platform::Mishap::little_room, steady_now() - failure.lasted_s))
    return {};
  if (agent_context_.throttle->is_alone_since(steady_now() - failure.lasted_s)) {
    agent_context_.throttle->open_fully();
    return {};
  }
  agent_context_.throttle->narrow_to_one();
  return "a disk was full for a moment while several tests ran";
}

std::string DiskWatch::excuse_on_full(const Disk& disk, const Failure& failure) const {
  const Seconds began_at = unix_now() - failure.lasted_s;
  const bool was_alone = agent_context_.throttle->is_alone_since(steady_now() - failure.lasted_s);
  std::vector<CacheItem> disposable;
  for (const fs::path& folder : folders_.disposable) {
    for (CacheItem& file : files_written(folder, disk.before.disk, began_at)) disposable.push_back(std::move(file));
  }
  const std::uint64_t written =
      bytes_in(disposable) + bytes_in(files_written(folders_.in_place, disk.before.disk, began_at));
  const std::uint64_t ample = ample_room(disk.before.capacity);
  if (disk.before.free < ample || written < std::max(ample, disk.before.free / 2)) {
    make_room(agent_context_);
    return disk_of(disk.folder) + " is full";
  }

  // Room that Muster's own caches took is owed to the test.
  const bool holds_caches =
      platform::room_for(agent_context_.folder).value_or(platform::DiskRoom()).disk == disk.before.disk;
  const bool was_cramped = holds_caches && AgentCache(agent_context_.folder).trim(0, {}) > written / 10;
  std::string filled = "a test filled " + disk_of(disk.folder);
  platform::record_mishap(platform::Mishap::filled_disk, filled);
  remove_bulk(std::move(disposable));
  if (!was_alone) {
    agent_context_.throttle->narrow_to_one();  // That shows which it was.
    return filled;
  }
  agent_context_.throttle->open_fully();
  return was_cramped ? disk_of(disk.folder) + " was full until Muster cleared its caches" : "";
}

}  // namespace muster
