#include "files/eviction.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "platform/files.h"
#include "platform/upkeep.h"

namespace muster {
namespace {

constexpr std::uint64_t block_bytes = 4096;

/// Tests and other processes change these folders meanwhile.
void try_to_list(const fs::path& folder,
                 const std::function<void(std::string_view, const platform::FileStamp&)>& visit) {
  try {
    platform::list_folder(folder.string(), visit);
  } catch (const Error&) {
    return;
  }
}

void measure(const fs::path& path, const platform::FileStamp& stamp, CacheItem& item) {
  item.bytes += std::max<std::uint64_t>(1, (stamp.size + block_bytes - 1) / block_bytes) * block_bytes;
  item.used_at = std::max(item.used_at, last_change(stamp));
  if (stamp.kind != platform::FileKind::folder) return;
  try_to_list(path, [&](std::string_view name, const platform::FileStamp& inner) {
    measure(inner.kind == platform::FileKind::folder ? path / name : fs::path(), inner, item);
  });
}

void add_files(const fs::path& folder, std::vector<CacheItem>& files) {
  try_to_list(folder, [&](std::string_view name, const platform::FileStamp& stamp) {
    if (stamp.kind == platform::FileKind::folder) add_files(folder / name, files);
    if (stamp.kind == platform::FileKind::file) measure({}, stamp, files.emplace_back(CacheItem{folder / name}));
  });
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  static const std::map<std::string, double> units{{"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},
                                                   {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  if (text == "0") return 0;
  const std::size_t unit_start = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> amount = parse_number(text.substr(0, unit_start));
  const auto unit = units.find(lower(trim(text.substr(unit_start))));
  if (!amount || unit == units.end() || *amount * unit->second > 0x1p60) {
    throw InputError(fmt::format("\"{}\" is not a size", text), "write a number and a unit: 500MiB, 20GiB, 1TB");
  }
  return static_cast<std::uint64_t>(*amount * unit->second);
}

std::uint64_t ample_room(std::uint64_t capacity) { return std::min(capacity / 4, std::uint64_t{1} << 30U); }

std::uint64_t shortfall_at(const fs::path& folder) {
  const platform::DiskRoom room = platform::room_for(folder).value_or(platform::DiskRoom());
  return ample_room(room.capacity) - std::min(room.free, ample_room(room.capacity));
}

Seconds last_change(const platform::FileStamp& stamp) { return static_cast<double>(stamp.changed_ns) / 1e9; }

void mark_used(const fs::path& file) {
  std::error_code only_costs_an_earlier_eviction;
  fs::last_write_time(file, fs::file_time_type::clock::now(), only_costs_an_earlier_eviction);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  try_to_list(folder, [&](std::string_view name, const platform::FileStamp&) { entries.push_back(folder / name); });
  return entries;
}

std::vector<CacheItem> items_in(const fs::path& folder) {
  std::vector<CacheItem> items;
  try_to_list(folder, [&](std::string_view name, const platform::FileStamp& stamp) {
    CacheItem& item = items.emplace_back(CacheItem{folder / name});
    measure(item.path, stamp, item);
  });
  return items;
}

std::vector<CacheItem> files_in(const fs::path& folder) {
  std::vector<CacheItem> files;
  add_files(folder, files);
  return files;
}

std::uint64_t evict(std::vector<CacheItem> items, const CacheBounds& bounds,
                    const std::function<bool(const CacheItem&)>& remove) {
  std::uint64_t total = 0;
  for (const CacheItem& item : items) total += item.bytes;
  std::ranges::sort(items, {}, &CacheItem::used_at);
  const Seconds stale_before = unix_now() - bounds.unused_s;
  std::uint64_t removed = 0;
  for (const CacheItem& item : items) {
    if (total - removed <= bounds.bytes && removed >= bounds.shortfall && item.used_at >= stale_before) break;
    if (remove(item)) removed += item.bytes;
  }
  return removed;
}

}  // namespace muster
