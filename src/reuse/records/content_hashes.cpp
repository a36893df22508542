#include "reuse/records/content_hashes.h"

#include <fmt/format.h>

#include "reuse/records/record.h"

namespace muster::reuse {
namespace {

// Some file systems keep times no finer than this.
constexpr Seconds settled_after_s = 2;
constexpr std::size_t most_unused_hashes = 50'000;

std::string hash_of_content(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return {};
  Sha256 digest;
  std::string chunk(platform::Stream::read_size, '\0');
  while (file.read(chunk.data(), static_cast<std::streamsize>(chunk.size())) || file.gcount() > 0)
    digest.add(std::string_view(chunk).substr(0, static_cast<std::size_t>(file.gcount())));
  return file.bad() ? "" : digest.finish();
}

}  // namespace

ContentHashes::ContentHashes(fs::path file) : file_(std::move(file)) {
  HashedFiles known = unpack<HashedFiles>(read_if_there(file_)).value_or(HashedFiles());
  for (HashedFile& hashed : known.files)
    entries_.emplace(std::move(hashed.path), Entry{std::move(hashed.stamp), std::move(hashed.hash)});
}

std::string ContentHashes::of(const std::string& path, const platform::FileStamp& stamp) {
  std::string now = fmt::format("{:x} {:x} {:x} {:x}", stamp.size, stamp.modified_ns, stamp.changed_ns, stamp.inode);
  Entry& entry = entries_[path];
  if (entry.stamp != now || !entry.is_settled) {
    const bool is_settled = unix_now() - (static_cast<double>(stamp.changed_ns) / 1e9) > settled_after_s;
    entry = {std::move(now), hash_of_content(path), is_settled};
    if (platform::stamp_of(path) != stamp) entry = {};
    has_news_ |= is_settled;
  }
  entry.is_used = true;
  return entry.hash;
}

void ContentHashes::save() {
  if (!std::exchange(has_news_, false)) return;
  HashedFiles known;
  for (const auto& [path, entry] : entries_) {
    if (entry.is_settled && !entry.hash.empty() && (entry.is_used || entries_.size() < most_unused_hashes))
      known.files.push_back({path, entry.stamp, entry.hash});
  }
  replace_file(file_, pack(known));
}

}  // namespace muster::reuse
