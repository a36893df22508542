#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/file.h"
#include "protocol/content.h"

namespace muster {

/// A folder of files named by their SHA-256. Several threads and processes may share one.
class BlobStore {
 public:
  explicit BlobStore(fs::path folder) : folder_(std::move(folder)) {}

  /// Throws InputError unless `hash` is one.
  fs::path path_of(const std::string& hash) const;
  bool has(const std::string& hash) const;

  /// The files of `manifest` that are not here, each once.
  Strings missing(const Manifest& manifest) const;

  /// Stores a pack's chunks. A blob appears only when it is whole and matches its hash.
  void add(const Pack& pack) const;

 private:
  fs::path folder_;
};

using Locate = std::function<fs::path(const std::string& hash)>;

/// As much of `hashes`, from `offset` into the first, as fits one request.
Pack read_pack(std::span<const std::string> hashes, std::uint64_t offset, const Locate& locate);

/// Carries out one request to the controller, and returns the body of the reply.
using BlobCall = std::function<std::string(std::string body)>;

/// Both return the number of bytes that travelled.
std::uint64_t upload_blobs(const Strings& hashes, const Locate& locate, const BlobCall& put);
std::uint64_t download_blobs(const Strings& hashes, const BlobStore& into, const BlobCall& fetch);

}  // namespace muster
