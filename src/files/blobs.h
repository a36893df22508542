#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "files/eviction.h"
#include "protocol/content.h"

namespace muster {

inline constexpr std::size_t most_pack_bytes = std::size_t{8} << 20;  ///< Before compression.
inline constexpr std::size_t most_blobs_in_a_pack = 4096;
inline constexpr std::uint64_t most_blob_bytes = std::uint64_t{64} << 30;

/// How hard to look for damage. A blob that is found damaged is removed.
enum class Scrutiny : std::uint8_t {
  stamp,    ///< Reads a blob only if it was written to since it was last verified.
  content,  ///< Reads it in any case.
};

/// A folder of files named by their SHA-256. Several threads and processes may share one.
class BlobStore {
 public:
  explicit BlobStore(fs::path folder) : folder_(std::move(folder)) {}

  /// Throws InputError unless `hash` is one.
  fs::path path_of(const std::string& hash) const;

  /// The size of a sound blob, which counts as a use of it. Nothing if there is none.
  std::optional<std::uint64_t> check(const std::string& hash, Scrutiny scrutiny) const;

  /// The files of `manifest` that are not here and sound, each once.
  Strings missing(const Manifest& manifest, Scrutiny scrutiny) const;

  /// Stores a pack's chunks, and names the blob among them, if any, that must be sent further or again.
  /// A blob appears only when it is whole and matches its hash. Until then it is a draft that any sender can continue.
  BlobQuery add(const Pack& pack) const;

  /// Its blobs and drafts. Drafts that nobody has added to for a day are removed instead.
  std::vector<CacheItem> inventory() const;

 private:
  BlobQuery add_whole(const std::string& hash, const std::string& bytes) const;
  BlobQuery add_piece(const BlobChunk& chunk, const std::string& bytes) const;
  void publish(const fs::path& draft, const std::string& hash) const;

  fs::path folder_;
};

using Locate = std::function<fs::path(const std::string& hash)>;

/// As much of `hashes`, from `offset` into the first, as fits one request.
Pack read_pack(std::span<const std::string> hashes, std::uint64_t offset, const Locate& locate);

}  // namespace muster
