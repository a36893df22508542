#include "files/blobs.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "base/crypto.h"
#include "base/error.h"
#include "files/manifest.h"
#include "platform/files.h"

namespace muster {
namespace {

// A verified blob is dated 1 January 2000, so any later write shows. Dating it also moves its time of change, which
// therefore says when it was last used.
constexpr std::int64_t verified_date_ns = 946'684'800LL * 1'000'000'000;
constexpr Seconds use_recorded_every_s = 600;
constexpr Seconds drafts_kept_s = 24 * 3600;

[[noreturn]] void malformed() { throw InputError("a chunk of a file is malformed"); }

std::string compress(ZSTD_CCtx* context, std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compressCCtx(context, packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

std::string decompress(ZSTD_DCtx* context, const BlobChunk& chunk, std::size_t room) {
  if (chunk.blob_size > most_blob_bytes) throw InputError("a file is over the limit of 64 GiB");
  const unsigned long long size = ZSTD_getFrameContentSize(chunk.compressed.data(), chunk.compressed.size());
  if (size > room || chunk.offset > chunk.blob_size || size > chunk.blob_size - chunk.offset) malformed();
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context, bytes.data(), size, chunk.compressed.data(), chunk.compressed.size()) != size) {
    malformed();
  }
  return bytes;
}

bool is_abandoned_draft(const fs::path& path) {
  const auto stamp = path.has_extension() ? platform::stamp_of(path.string()) : std::nullopt;
  if (!stamp) return false;
  // A draft is dated as verified just before it is renamed.
  const bool dated = stamp->modified_ns == verified_date_ns;
  return unix_now() > drafts_kept_s + (dated ? last_change(*stamp) : static_cast<double>(stamp->modified_ns) / 1e9);
}

/// Keeps two threads from working on one draft.
std::mutex& mutex_for(const fs::path& draft) {
  static std::array<std::mutex, 64> mutexes;
  return mutexes.at(fs::hash_value(draft) % mutexes.size());
}

}  // namespace

fs::path BlobStore::path_of(const std::string& hash) const {
  if (!is_sha256(hash)) throw InputError("malformed hash");
  return folder_ / hash.substr(0, 2) / hash;
}

std::optional<std::uint64_t> BlobStore::check(const std::string& hash, Scrutiny scrutiny) const {
  const fs::path path = path_of(hash);
  const std::optional<platform::FileStamp> stamp = platform::stamp_of(path.string());
  if (!stamp) return std::nullopt;
  const bool untouched = stamp->modified_ns == verified_date_ns;
  const bool trusted = untouched && scrutiny == Scrutiny::stamp;
  try {
    if (stamp->kind != platform::FileKind::file || (!trusted && hash_file(path) != hash)) {
      platform::remove_tree(path);
      return std::nullopt;
    }
    if (!untouched || unix_now() > last_change(*stamp) + use_recorded_every_s) {
      platform::set_modified_time(path, verified_date_ns);
    }
  } catch (const std::runtime_error&) {
    // The fault may pass, so the blob stays until a new copy replaces it.
    if (!trusted) return std::nullopt;
  }
  return stamp->size;
}

Strings BlobStore::missing(const Manifest& manifest, Scrutiny scrutiny) const {
  std::map<std::string_view, const ManifestEntry*> files;
  for (const ManifestEntry& entry : manifest.entries) {
    if (entry.kind == EntryKind::file) files.emplace(entry.content, &entry);
  }
  Strings hashes;
  for (const auto& [hash, entry] : files) {
    const std::optional<std::uint64_t> size = check(entry->content, scrutiny);
    // A power cut can leave a file short, yet dated.
    if (!size || (size != entry->size && !check(entry->content, Scrutiny::content))) hashes.push_back(entry->content);
  }
  return hashes;
}

BlobQuery BlobStore::add(const Pack& pack) const {
  if (pack.chunks.size() > most_blobs_in_a_pack) malformed();
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::size_t room = most_pack_bytes;
  for (const BlobChunk& chunk : pack.chunks) {
    const std::string bytes = decompress(context.get(), chunk, room);
    room -= bytes.size();
    BlobQuery next = bytes.size() == chunk.blob_size ? add_whole(chunk.hash, bytes) : add_piece(chunk, bytes);
    if (!next.hashes.empty()) return next;
  }
  return {};
}

BlobQuery BlobStore::add_whole(const std::string& hash, const std::string& bytes) const {
  const fs::path draft = path_of(hash).string() + "." + random_hex(8);
  if (sha256(bytes) != hash) return {{hash}, 0, true};
  try {
    write_file(draft, bytes);
    publish(draft, hash);
  } catch (const std::exception&) {
    platform::remove_tree(draft);  // On a full disk, each retry would leave another.
    throw;
  }
  return {};
}

BlobQuery BlobStore::add_piece(const BlobChunk& chunk, const std::string& bytes) const {
  const fs::path draft = path_of(chunk.hash).string() + ".draft";
  const std::scoped_lock lock(mutex_for(draft));
  if (check(chunk.hash, Scrutiny::stamp) == chunk.blob_size) return {};
  std::uint64_t held = platform::stamp_of(draft.string()).value_or(platform::FileStamp()).size;
  if (chunk.offset <= held && held < chunk.offset + bytes.size()) {
    // Not appended: a deposed controller that thaws here then writes only what is there already.
    create_file(draft, std::ios::app);
    std::ofstream file = create_file(draft, std::ios::in);
    file.seekp(static_cast<std::streamoff>(held));
    file << std::string_view(bytes).substr(held - chunk.offset);
    close_file(file, draft);
    held = chunk.offset + bytes.size();
  }
  if (held < chunk.blob_size) return {{chunk.hash}, held};
  if (hash_file(draft) != chunk.hash) {
    platform::remove_tree(draft);
    return {{chunk.hash}, 0, true};
  }
  publish(draft, chunk.hash);
  return {};
}

void BlobStore::publish(const fs::path& draft, const std::string& hash) const {
  platform::set_modified_time(draft, verified_date_ns);
  fs::rename(draft, path_of(hash));
}

std::vector<CacheItem> BlobStore::inventory() const {
  std::vector<CacheItem> items;
  for (const fs::path& folder : entries_of(folder_)) {
    for (CacheItem& item : items_in(folder)) {
      if (is_abandoned_draft(item.path)) {
        platform::remove_tree(item.path);
      } else {
        items.push_back(std::move(item));
      }
    }
  }
  return items;
}

Pack read_pack(std::span<const std::string> hashes, std::uint64_t offset, const Locate& locate) {
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  Pack pack;
  std::size_t room = most_pack_bytes;
  for (const std::string& hash : hashes) {
    const fs::path path = locate(hash);
    const std::uint64_t size = fs::file_size(path);
    if (size > most_blob_bytes) throw InputError(path.string() + " is over the limit of 64 GiB for one file");
    const std::string bytes =
        read_file_part(path, offset, std::min<std::uint64_t>(room, size - std::min(size, offset)));
    pack.chunks.push_back({hash, size, std::exchange(offset, 0), compress(context.get(), bytes)});
    room -= bytes.size();
    if (room == 0 || pack.chunks.size() == most_blobs_in_a_pack) break;
  }
  return pack;
}

}  // namespace muster
