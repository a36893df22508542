#pragma once

// Files on their way between machines. Add members at the end only (protocol/codec.h).

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

namespace muster {

enum class EntryKind : std::uint8_t { file, folder, link };

struct ManifestEntry {
  std::string path;  ///< The client's absolute path without its first "/", or its drive's ":".
  EntryKind kind = EntryKind::file;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::string content;  ///< A file's hash, or a link's target.

  bool operator==(const ManifestEntry&) const = default;
};

struct Manifest {
  std::vector<ManifestEntry> entries;
};

/// A file as it was last seen on this machine's disk.
struct KnownFile {
  ManifestEntry entry;
  std::int64_t changed_ns = 0;
  std::uint64_t inode = 0;
};

struct FileIndex {
  std::vector<KnownFile> files;
};

struct BlobChunk {
  std::string hash;
  std::uint64_t blob_size = 0;
  std::uint64_t offset = 0;
  std::string compressed;
};

/// Many small blobs, or a piece of a large one.
struct Pack {
  std::vector<BlobChunk> chunks;
};

/// What a receiver wants next.
struct BlobQuery {
  Strings hashes;
  std::uint64_t offset = 0;  ///< Into the first.
  bool damaged = false;      ///< The first has come once, and did not match its hash.
};

}  // namespace muster
