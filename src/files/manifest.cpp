#include "files/manifest.h"

#include <string_view>
#include <unordered_set>

#include "base/crypto.h"
#include "base/error.h"
#include "base/time.h"
#include "files/eviction.h"
#include "files/path_map.h"
#include "files/shipping/file_index.h"
#include "platform/files.h"

namespace muster {
namespace {

using platform::FileKind;

constexpr std::size_t read_size = std::size_t{256} * 1024;
constexpr CacheBounds index_bounds{std::uint64_t{256} << 20, 30 * 24 * 3600};
constexpr std::size_t most_indexes = 256;
constexpr std::size_t longest_path = 4096;

/// A file changed within one tick of its disk's clock could change again and look the same.
bool has_settled(const platform::FileStamp& stamp, Seconds now) {
  const bool whole_seconds = stamp.changed_ns % 1'000'000'000 == 0;
  return now - (static_cast<double>(stamp.changed_ns) / 1e9) > (whole_seconds ? 2 : 0.02);
}

std::string hash_start(const fs::path& path, std::uint64_t size) {
  Sha256 hash;
  read_in_pieces(path, size, [&](std::string_view piece) { hash.add(piece); });
  return hash.finish();
}

/// An absolute link to something shipped must lead to the agent's copy.
std::string link_target(const Shipment& shipment, const fs::path& link) {
  const fs::path target = fs::read_symlink(link);
  if (target.is_relative()) return target.string();
  const std::string name = target.lexically_normal().string();
  const auto below = shipment.entries().lower_bound(name + "/");
  const bool shipped =
      shipment.entries().contains(name) || (below != shipment.entries().end() && below->first.starts_with(name + "/"));
  return shipped ? fs::path(name).lexically_relative(link.parent_path()).string() : target.string();
}

/// CI services check each build out to a new folder, and each folder has an index.
void trim_indexes(const fs::path& in_use) {
  std::vector<CacheItem> indexes = items_in(in_use.parent_path());
  for (CacheItem& index : indexes) index.bytes = std::max(index.bytes, index_bounds.bytes / most_indexes);
  evict(std::move(indexes), index_bounds, [&](const CacheItem& index) {
    if (index.path != in_use) platform::remove_tree(index.path);
    return index.path != in_use;
  });
}

}  // namespace

void read_in_pieces(const fs::path& path, std::uint64_t size, const std::function<void(std::string_view)>& take) {
  for (std::uint64_t offset = 0; offset < size; offset += read_size) {
    take(read_file_part(path, offset, std::min<std::uint64_t>(read_size, size - offset)));
  }
}

std::string hash_file(const fs::path& path) { return hash_start(path, fs::file_size(path)); }

std::optional<ManifestEntry> describe_file(const fs::path& path, std::string name, const platform::FileStamp& stamp) {
  try {
    std::string hash = hash_start(path, stamp.size);
    return ManifestEntry{std::move(name), EntryKind::file, stamp.mode, stamp.size, stamp.modified_ns, std::move(hash)};
  } catch (const Error&) {
    if (fs::exists(path)) throw;
    return std::nullopt;
  }
}

Manifest make_manifest(const Shipment& shipment, const fs::path& index_file) {
  const KnownFiles known = load_index(index_file);
  Manifest manifest;
  FileIndex index;
  bool learned = false;
  for (const auto& [path, stamp] : shipment.entries()) {
    ManifestEntry& entry = manifest.entries.emplace_back(ManifestEntry{.path = shipped_name(path)});
    if (stamp.kind == FileKind::folder) {
      entry.kind = EntryKind::folder;
    } else if (stamp.kind == FileKind::link) {
      entry.kind = EntryKind::link;
      entry.content = link_target(shipment, path);
    } else if (const auto old = known.find(entry.path); old != known.end() && is_unchanged(old->second, stamp)) {
      entry = old->second.entry;
      index.files.push_back(old->second);
    } else {
      const bool settled = has_settled(stamp, unix_now());
      std::optional<ManifestEntry> described = describe_file(path, entry.path, stamp);
      if (!described) {
        manifest.entries.pop_back();
        continue;
      }
      entry = std::move(*described);
      if (settled) index.files.push_back(remember(entry, stamp));
      learned |= settled;
    }
  }
  if (learned) save_index(index_file, index);
  mark_used(index_file);
  if (learned) trim_indexes(index_file);
  return manifest;
}

void validate(const Manifest& manifest) {
  std::unordered_set<std::string_view> leaves(manifest.entries.size());
  for (const ManifestEntry& entry : manifest.entries) {
    if (entry.path.size() > longest_path || entry.content.size() > longest_path) {
      throw InputError("a shipped path is over the limit of 4,096 bytes: " + entry.path.substr(0, 200));
    }
    const bool is_sound = is_plain_relative_path(entry.path) && entry.kind <= EntryKind::link &&
                          (entry.kind != EntryKind::file || is_sha256(entry.content));
    if (!is_sound || (entry.kind != EntryKind::folder && !leaves.insert(entry.path).second)) {
      throw InputError("the list of files has a bad entry: " + entry.path);
    }
  }
  for (const ManifestEntry& entry : manifest.entries) {
    const std::string_view path = entry.path;
    bool below_leaf = entry.kind == EntryKind::folder && leaves.contains(path);
    for (std::size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
      below_leaf |= leaves.contains(path.substr(0, slash));
    }
    if (below_leaf) throw InputError("the list of files has an entry below a file or link: " + entry.path);
  }
}

}  // namespace muster
