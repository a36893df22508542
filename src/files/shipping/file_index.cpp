#include "files/shipping/file_index.h"

#include "base/crypto.h"
#include "base/error.h"
#include "protocol/codec.h"

namespace muster {

KnownFiles load_index(const fs::path& path) {
  try {
    FileIndex index = decode<FileIndex>(read_file(path));
    KnownFiles known(index.files.size());
    for (KnownFile& file : index.files) known.emplace(std::string(file.entry.path), std::move(file));
    return known;
  } catch (const Error&) {
    return {};
  }
}

void save_index(const fs::path& path, const FileIndex& index) {
  const fs::path draft = path.string() + "." + random_hex(8);
  write_file(draft, encode(index));
  fs::rename(draft, path);
}

KnownFile remember(ManifestEntry entry, const platform::FileStamp& stamp) {
  return {std::move(entry), stamp.changed_ns, stamp.inode};
}

bool is_unchanged(const KnownFile& known, const platform::FileStamp& stamp) {
  return stamp.kind == platform::FileKind::file && known.changed_ns == stamp.changed_ns && known.inode == stamp.inode &&
         known.entry.size == stamp.size && known.entry.modified_ns == stamp.modified_ns &&
         known.entry.mode == stamp.mode;
}

}  // namespace muster
