#include "agent/execution/artifacts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/crypto.h"
#include "files/manifest.h"
#include "files/shipping/outgoing_files.h"
#include "platform/conventions.h"
#include "platform/files.h"

namespace muster {
namespace {

// File times are coarse, and an agent hears of a test a little late.
constexpr Seconds clock_slack_s = 0.01;

// A fuller folder is looked at only as often as takes a tenth of the time.
constexpr std::size_t most_files_for_every_look = 200;
constexpr double time_between_looks = 10;

// The least that every file system tells apart, or else rounds down further.
constexpr std::int64_t tick_of_file_times_ns = 1000;

bool is_same_version(const platform::FileStamp& left, const platform::FileStamp& right) {
  return left.inode == right.inode && left.size == right.size && left.modified_ns == right.modified_ns;
}

/// File times are coarse. This makes the next write show, however soon it comes.
std::optional<platform::FileStamp> backdated(const fs::path& path, const platform::FileStamp& stamp) {
  try {
    platform::set_modified_time(path, stamp.modified_ns - tick_of_file_times_ns);
    return platform::stamp_of(path.string());
  } catch (const std::runtime_error&) {
    return std::nullopt;  // It belongs to another user, as what a container writes does.
  }
}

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

ArtifactTray::ArtifactTray(fs::path folder, std::string label, std::uint32_t attempt)
    : folder_(std::move(folder)), copies_(folder_.string() + "-copies"), label_(std::move(label)), attempt_(attempt) {
  fs::create_directories(folder_);
}

void ArtifactTray::attach(std::optional<TestId> test, const fs::path& file, const fs::path& name) {
  std::error_code absent;
  const fs::path real = fs::canonical(file, absent);
  if (absent) return;
  // The folder's own pass must not send it again, nor empty the folder before it is sent.
  if (is_within(real, fs::canonical(folder_, absent)) && !absent && fs::is_regular_file(real)) {
    attach_copy(test, real, name);
    return mark_taken(real, {});
  }
  const std::scoped_lock lock(outgoing_->mutex);
  outgoing_->files.push_back({test, real, name});
}

fs::path ArtifactTray::place_for_copy(const fs::path& file) const {
  fs::create_directories(copies_);
  return fs::canonical(copies_) / (random_hex(8) + file.extension().string().substr(0, 16));
}

void ArtifactTray::attach_copy(std::optional<TestId> test, const fs::path& file, const fs::path& name) {
  const fs::path copy = place_for_copy(file);
  std::error_code failed;  // The file itself is then sent, or says why it cannot be.
  fs::copy_file(file, copy, failed);
  const std::scoped_lock lock(outgoing_->mutex);
  outgoing_->files.push_back({test, failed ? file : copy, name});
}

bool ArtifactTray::has_attached() const {
  const std::scoped_lock lock(outgoing_->mutex);
  return !outgoing_->files.empty();
}

void ArtifactTray::mark_taken(const fs::path& file, std::string hash) {
  const std::optional<platform::FileStamp> stamp = platform::stamp_of(file.string());
  if (!stamp) return;
  const std::optional<platform::FileStamp> marked = backdated(file, *stamp);
  taken_[file] = marked ? Taken{*marked, std::move(hash)} : Taken{*stamp};
}

/// Most tests write nothing, and listing the folder would add a twentieth to the quickest.
bool ArtifactTray::is_still_empty() {
  if (platform::is_windows || !taken_.empty()) return false;
  const std::optional<platform::FileStamp> stamp = platform::stamp_of(folder_.string());
  if (!stamp || stamp->kind != platform::FileKind::folder) return false;
  if (empty_folder_ && is_same_version(*empty_folder_, *stamp)) return true;
  empty_folder_ = backdated(folder_, *stamp);
  if (!fs::is_empty(folder_)) empty_folder_.reset();
  return empty_folder_.has_value();
}

std::vector<ArtifactTray::File> ArtifactTray::new_files_in_folder() const {
  std::vector<File> files;
  if (!fs::is_directory(fs::symlink_status(folder_)) || fs::is_empty(folder_)) return files;
  const fs::path real = fs::canonical(folder_);
  const Timeline timeline(spans_);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(real)) {
    // A link is not followed: it could lead to any file of the agent's.
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(entry.path().string());
    if (!stamp || stamp->kind != platform::FileKind::file) continue;
    const auto taken = taken_.find(entry.path());
    if (taken != taken_.end() && is_same_version(taken->second.stamp, *stamp)) continue;
    // What is written between tests comes from the tear-down of the one before.
    std::optional<TestId> test =
        spans_.empty() ? test_before_ : timeline.test_at(static_cast<double>(stamp->modified_ns) / 1e9);
    if (taken != taken_.end() && taken->second.is_log) test.reset();
    files.push_back({test, entry.path(), entry.path().lexically_relative(real), *stamp});
  }
  return files;
}

void ArtifactTray::attach_new_files() {
  const Seconds began_at = steady_now();
  if (began_at < next_look_at_) return;
  try {
    for (const File& file : is_still_empty() ? std::vector<File>() : new_files_in_folder()) {
      if (const auto taken = taken_.find(file.path); taken != taken_.end()) {
        Taken& last = taken->second;
        last.is_log = last.is_log || (file.stamp.size > last.stamp.size && last.stamp.size > 0 &&
                                      sha256(read_file_part(file.path, 0, last.stamp.size)) == last.hash);
        if (last.is_log) continue;
      }
      if (!file.test) continue;
      attach_copy(file.test, file.path, file.name);
      mark_taken(file.path, hash_file(file.path));
    }
  } catch (const std::runtime_error&) {
    return;  // Something is still changing the folder, or it cannot be read. `send` finds out which.
  }
  if (!spans_.empty()) test_before_ = spans_.back().test;
  spans_.clear();
  if (taken_.size() > most_files_for_every_look)
    next_look_at_ = steady_now() + (time_between_looks * (steady_now() - began_at));
}

std::vector<Artifact> ArtifactTray::send(const BlobCall& put, const SecretMask& secrets, bool folder_too) {
  std::vector<File> files;
  {
    const std::scoped_lock lock(outgoing_->mutex);
    files.swap(outgoing_->files);
  }
  bool folder_used = false;
  if (folder_too) {
    folder_used = !taken_.empty();
    for (File& file : new_files_in_folder()) {
      folder_used = true;
      files.push_back(std::move(file));
    }
    spans_.clear();
    test_before_.reset();
    taken_.clear();
  }

  std::set<std::string> paths;
  for (File& file : files) {
    if (!secrets.empty() && fs::is_regular_file(file.path) && secrets.is_in(file.path)) {
      const fs::path masked = place_for_copy(file.path);
      write_file(masked, secrets.hide(read_file(file.path)));
      file.path = masked;
    }
    paths.insert(file.path.string());
  }
  std::vector<Artifact> artifacts;
  if (!files.empty()) {
    const std::map<std::string, ManifestEntry> uploaded = upload_files(paths, put);
    const fs::path real_copies = fs::weakly_canonical(copies_);
    std::set<fs::path> names;
    ++sent_;
    for (const File& file : files) {
      const auto entry = uploaded.find(file.path.string());
      if (entry == uploaded.end()) continue;
      if (!names.insert(file.name).second) ++sent_;
      const std::string path = fmt::format("{}.{}/{}", label_, sent_, file.name.generic_string());
      artifacts.push_back({file.test, path, entry->second.content, entry->second.size, file.test ? attempt_ : 0});
      if (file.path.parent_path() == real_copies) platform::remove_tree(file.path);
    }
  }
  if (folder_used) {
    platform::remove_tree(folder_);
    fs::create_directories(folder_);
  }
  return artifacts;
}

}  // namespace muster
