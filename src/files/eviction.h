#pragma once

// Keeping a cache within its bounds, by removing what was used longest ago.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/time.h"

namespace muster {

namespace platform {
struct FileStamp;
}

/// A file or a folder that goes as a whole.
struct CacheItem {
  fs::path path;
  std::uint64_t bytes = 0;  ///< As a disk counts them, in whole blocks.
  Seconds used_at = 0;      ///< When anything in it last changed.
};

struct CacheBounds {
  std::uint64_t bytes = 0;
  Seconds unused_s = never;
  std::uint64_t shortfall = 0;  ///< This much must go in any case, for the disk's sake.
};

/// The room that caches leave free on a disk: a quarter of it, or 1 GiB if that is less.
std::uint64_t ample_room(std::uint64_t capacity);

/// How much the disk that holds `folder` lacks of that.
std::uint64_t shortfall_at(const fs::path& folder);

/// Reads "500MiB", "20GiB" or "1.5TB". Throws InputError.
std::uint64_t parse_size(std::string_view text);

Seconds last_change(const platform::FileStamp& stamp);

/// Records that a file, which must exist, was used just now.
void mark_used(const fs::path& file);

/// A folder that is missing or cannot be read counts as empty.
std::vector<fs::path> entries_of(const fs::path& folder);
std::vector<CacheItem> items_in(const fs::path& folder);

/// Each file at any depth, by itself.
std::vector<CacheItem> files_in(const fs::path& folder);

/// Offers items to `remove`, the longest unused first, until the rest are within `bounds`. It declines one that is in
/// use by returning false. Returns the bytes removed.
std::uint64_t evict(std::vector<CacheItem> items, const CacheBounds& bounds,
                    const std::function<bool(const CacheItem&)>& remove);

}  // namespace muster
