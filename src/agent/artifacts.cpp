#include "agent/artifacts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "files/manifest.h"
#include "platform/files.h"

namespace muster {
namespace {

// File times are coarse, and an agent hears of a test a little late.
constexpr Seconds clock_slack_s = 0.01;

}  // namespace

ArtifactTray::ArtifactTray(fs::path folder, std::string label) : folder_(std::move(folder)), label_(std::move(label)) {
  fs::create_directories(folder_);
}

std::optional<TestId> ArtifactTray::writer_at(Seconds unix_time) const {
  if (spans_.size() == 1) return spans_.front().test;
  const auto covers = [&](const Span& span) {
    return unix_time >= span.started_at - clock_slack_s && unix_time <= span.ended_at + clock_slack_s;
  };
  if (std::ranges::count_if(spans_, covers) != 1) return std::nullopt;
  return std::ranges::find_if(spans_, covers)->test;
}

std::vector<ArtifactTray::File> ArtifactTray::files_in_folder() const {
  std::vector<File> files;
  if (!fs::is_directory(fs::symlink_status(folder_))) return files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
    // A link is not followed: it could lead to any file of the agent's.
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(entry.path().string());
    if (!stamp || stamp->kind != platform::FileKind::file) continue;
    files.push_back({writer_at(static_cast<double>(stamp->modified_ns) / 1e9), entry.path(),
                     entry.path().lexically_relative(folder_)});
  }
  return files;
}

std::vector<Artifact> ArtifactTray::send(const BlobCall& put, bool folder_too) {
  std::vector<File> files = std::exchange(attached_, {});
  bool folder_used = false;
  if (folder_too) {
    for (File& file : files_in_folder()) {
      folder_used = true;
      if (std::ranges::count(files, file.path, &File::path) == 0) files.push_back(std::move(file));
    }
    spans_.clear();
  }
  if (files.empty()) return {};

  std::vector<Artifact> artifacts;
  std::map<std::string, fs::path> by_hash;
  std::set<fs::path> names;
  ++sent_;
  for (const File& file : files) {
    if (!names.insert(file.name).second) ++sent_;
    const std::string path = fmt::format("{}.{}/{}", label_, sent_, file.name.generic_string());
    artifacts.push_back({file.test, path, hash_file(file.path), fs::file_size(file.path)});
    by_hash.emplace(artifacts.back().hash, file.path);
  }
  Strings hashes;
  for (const auto& [hash, path] : by_hash) hashes.push_back(hash);
  upload_blobs(hashes, [&](const std::string& hash) { return by_hash.at(hash); }, put);
  if (folder_used) {
    platform::remove_tree(folder_);
    fs::create_directories(folder_);
  }
  return artifacts;
}

}  // namespace muster
