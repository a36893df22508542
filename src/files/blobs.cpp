#include "files/blobs.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/crypto.h"
#include "base/error.h"
#include "files/manifest.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr std::size_t pack_bytes = std::size_t{8} << 20;
constexpr std::size_t most_blobs_in_a_pack = 4096;

std::string compress(ZSTD_CCtx* context, std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compressCCtx(context, packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

std::size_t plain_size(const BlobChunk& chunk) {
  const unsigned long long size = ZSTD_getFrameContentSize(chunk.compressed.data(), chunk.compressed.size());
  if (size > pack_bytes || (size == 0 && chunk.blob_size > 0)) throw InputError("a chunk of a file is malformed");
  return size;
}

std::string decompress(ZSTD_DCtx* context, const BlobChunk& chunk) {
  std::string bytes(plain_size(chunk), '\0');
  if (ZSTD_decompressDCtx(context, bytes.data(), bytes.size(), chunk.compressed.data(), chunk.compressed.size()) !=
      bytes.size()) {
    throw InputError("a chunk of a file is malformed");
  }
  return bytes;
}

/// How far a transfer has come.
struct Cursor {
  std::span<const std::string> left;
  std::uint64_t offset = 0;

  void pass(const Pack& pack) {
    if (pack.chunks.empty()) throw Error("a transfer of files made no progress");
    for (const BlobChunk& chunk : pack.chunks) {
      if (left.empty() || chunk.hash != left.front()) throw Error("a file came that was not asked for");
      offset = chunk.offset + plain_size(chunk);
      if (offset < chunk.blob_size) continue;
      offset = 0;
      left = left.subspan(1);
    }
  }
};

}  // namespace

fs::path BlobStore::path_of(const std::string& hash) const {
  if (!is_sha256(hash)) throw InputError("malformed hash");
  return folder_ / hash.substr(0, 2) / hash;
}

bool BlobStore::has(const std::string& hash) const { return platform::stamp_of(path_of(hash).string()).has_value(); }

Strings BlobStore::missing(const Manifest& manifest) const {
  std::set<std::string> hashes;
  for (const ManifestEntry& entry : manifest.entries) {
    if (entry.kind != EntryKind::file) continue;
    // A power cut can leave a file short.
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(path_of(entry.content).string());
    if (!stamp || stamp->size != entry.size) hashes.insert(entry.content);
  }
  return {hashes.begin(), hashes.end()};
}

void BlobStore::add(const Pack& pack) const {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::string suffix = "." + sha256(pack.sender).substr(0, 16);
  for (const BlobChunk& chunk : pack.chunks) {
    const fs::path path = path_of(chunk.hash);
    const fs::path draft = path.string() + suffix;
    const std::string bytes = decompress(context.get(), chunk);
    if (chunk.offset > 0) fs::resize_file(draft, std::min<std::uint64_t>(chunk.offset, fs::file_size(draft)));
    std::ofstream file = create_file(draft, chunk.offset > 0 ? std::ios::app : std::ios::trunc);
    file << bytes;
    close_file(file, draft);
    if (chunk.offset + bytes.size() < chunk.blob_size) continue;
    if ((chunk.offset > 0 ? hash_file(draft) : sha256(bytes)) != chunk.hash) {
      fs::remove(draft);
      throw Error("a file does not match its hash", "it may have changed while it was being sent; try again");
    }
    fs::rename(draft, path);
  }
}

Pack read_pack(std::span<const std::string> hashes, std::uint64_t offset, const Locate& locate) {
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  Pack pack;
  std::size_t room = pack_bytes;
  for (const std::string& hash : hashes) {
    const fs::path path = locate(hash);
    const std::uint64_t size = fs::file_size(path);
    const std::string bytes =
        read_file_part(path, offset, std::min<std::uint64_t>(room, size - std::min(size, offset)));
    pack.chunks.push_back({hash, size, std::exchange(offset, 0), compress(context.get(), bytes)});
    room -= bytes.size();
    if (room == 0 || pack.chunks.size() == most_blobs_in_a_pack) break;
  }
  return pack;
}

std::uint64_t upload_blobs(const Strings& hashes, const Locate& locate, const BlobCall& put) {
  const std::string sender = random_hex(8);
  std::uint64_t travelled = 0;
  for (Cursor cursor{hashes}; !cursor.left.empty();) {
    Pack pack = read_pack(cursor.left, cursor.offset, locate);
    pack.sender = sender;
    std::string body = encode(pack);
    travelled += body.size();
    put(std::move(body));
    cursor.pass(pack);
  }
  return travelled;
}

std::uint64_t download_blobs(const Strings& hashes, const BlobStore& into, const BlobCall& fetch) {
  const std::string receiver = random_hex(8);
  std::uint64_t travelled = 0;
  for (Cursor cursor{hashes}; !cursor.left.empty();) {
    const auto wanted = cursor.left.first(std::min(cursor.left.size(), most_blobs_in_a_pack));
    const std::string body = fetch(encode(BlobQuery{{wanted.begin(), wanted.end()}, cursor.offset}));
    travelled += body.size();
    Pack pack = decode<Pack>(body);
    pack.sender = receiver;
    cursor.pass(pack);
    into.add(pack);
  }
  return travelled;
}

}  // namespace muster
