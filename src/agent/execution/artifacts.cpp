#include "agent/execution/artifacts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "files/manifest.h"
#include "files/shipping/outgoing_files.h"
#include "platform/files.h"

namespace muster {
namespace {

// File times are coarse, and an agent hears of a test a little late.
constexpr Seconds clock_slack_s = 0.01;

fs::path as_path(const std::string& name) { return name; }

/// Returns the files as they were sent, by their real paths. One that is still being written goes as it was at one
/// moment, and one that was deleted is left out.
std::map<std::string, ManifestEntry> upload_files(const std::set<std::string>& paths, const BlobCall& put) {
  Manifest manifest;
  for (const std::string& path : paths) {
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(path);
    const std::optional<ManifestEntry> entry = stamp ? describe_file(path, path, *stamp) : std::nullopt;
    if (entry) manifest.entries.push_back(*entry);
  }
  for (OutgoingFiles files(std::move(manifest), as_path);;) {
    std::set<std::string> distinct;
    for (const ManifestEntry& entry : files.manifest().entries) distinct.insert(entry.content);
    const Strings hashes(distinct.begin(), distinct.end());
    try {
      upload_blobs(hashes, [&](const std::string& hash) { return files.locate(hash).value(); }, put);
    } catch (const std::runtime_error&) {
      if (files.snapshot_changed(hashes)) continue;
      throw;
    }
    std::map<std::string, ManifestEntry> sent;
    for (const ManifestEntry& entry : files.manifest().entries) sent.emplace(entry.path, entry);
    return sent;
  }
}

}  // namespace

/// Tells which test was running at a time.
class ArtifactTray::Timeline {
 public:
  explicit Timeline(std::vector<Span> spans) : spans_(std::move(spans)) {
    std::ranges::sort(spans_, {}, &Span::started_at);
    for (const Span& span : spans_) {
      ends_.push_back(span.ended_at);
      const bool ends_later = last_to_end_.empty() || span.ended_at > last_to_end_.back().ended_at;
      last_to_end_.push_back(ends_later ? span : last_to_end_.back());
    }
    std::ranges::sort(ends_);
  }

  /// Nothing unless just one was.
  std::optional<TestId> test_at(Seconds unix_time) const {
    if (spans_.size() == 1) return spans_.front().test;
    const auto started =
        std::ranges::upper_bound(spans_, unix_time + clock_slack_s, {}, &Span::started_at) - spans_.begin();
    const auto ended = std::ranges::lower_bound(ends_, unix_time - clock_slack_s) - ends_.begin();
    if (started - ended != 1) return std::nullopt;
    return last_to_end_[static_cast<std::size_t>(started - 1)].test;
  }

 private:
  std::vector<Span> spans_;
  std::vector<Span> last_to_end_;  ///< Among the spans up to each.
  std::vector<Seconds> ends_;
};

ArtifactTray::ArtifactTray(fs::path folder, std::string label) : folder_(std::move(folder)), label_(std::move(label)) {
  fs::create_directories(folder_);
}

std::vector<ArtifactTray::File> ArtifactTray::files_in_folder() const {
  std::vector<File> files;
  if (!fs::is_directory(fs::symlink_status(folder_))) return files;
  const fs::path real = fs::canonical(folder_);
  const Timeline timeline(spans_);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(real)) {
    // A link is not followed: it could lead to any file of the agent's.
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(entry.path().string());
    if (!stamp || stamp->kind != platform::FileKind::file) continue;
    files.push_back({timeline.test_at(static_cast<double>(stamp->modified_ns) / 1e9), entry.path(),
                     entry.path().lexically_relative(real)});
  }
  return files;
}

std::vector<Artifact> ArtifactTray::send(const BlobCall& put, bool folder_too) {
  std::vector<File> files = std::exchange(attached_, {});
  std::set<std::string> paths;
  for (File& file : files) paths.insert((file.path = fs::weakly_canonical(file.path)).string());
  bool folder_used = false;
  if (folder_too) {
    for (File& file : files_in_folder()) {
      folder_used = true;
      if (paths.insert(file.path.string()).second) files.push_back(std::move(file));
    }
    spans_.clear();
  }
  if (files.empty()) return {};

  const std::map<std::string, ManifestEntry> uploaded = upload_files(paths, put);
  std::vector<Artifact> artifacts;
  std::set<fs::path> names;
  ++sent_;
  for (const File& file : files) {
    const auto entry = uploaded.find(file.path.string());
    if (entry == uploaded.end()) continue;
    if (!names.insert(file.name).second) ++sent_;
    const std::string path = fmt::format("{}.{}/{}", label_, sent_, file.name.generic_string());
    artifacts.push_back({file.test, path, entry->second.content, entry->second.size});
  }
  if (folder_used) {
    platform::remove_tree(folder_);
    fs::create_directories(folder_);
  }
  return artifacts;
}

}  // namespace muster
