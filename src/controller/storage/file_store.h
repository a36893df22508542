#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "controller/settings.h"
#include "files/blobs.h"
#include "store/store.h"

namespace muster {

inline constexpr const char* shipped_folder = "shipped";
inline constexpr const char* artifacts_folder = "artifacts";

/// A controller's files. Each project has its own shipped files and each run its own artifacts, so that knowing a hash
/// gives nobody another's file, nor tells that it exists. Any thread may call it.
class FileStore {
 public:
  /// Names the files of a run.
  struct RunFiles {
    std::string project;
    std::string manifest;

    auto operator<=>(const RunFiles&) const = default;
  };

  /// Keeps a run's files's files from being removed for as long as it lives.
  struct Claim {
    RunFiles run_files;
    Strings missing;  ///< What must be uploaded first.
  };

  struct Contents {
    BlobStore store;
    std::set<std::string> hashes;
  };

  /// Files are neither stored nor removed unless `leads`, because another controller may have the folder by then.
  FileStore(fs::path data_folder, Store& reader, std::function<bool()> leads)
      : folder_(std::move(data_folder)), reader_(reader), leads_(std::move(leads)) {}

  BlobStore shipped(const std::string& project) const;
  BlobStore artifacts(RunId run) const;

  /// These throw Error unless the disk can take the pack and still leave the store room, after evicting shipped files
  /// if need be. Artifacts are refused first, so that they never keep the next run's files out.
  void make_room_for_shipped(const Pack& pack);
  void make_room_for_artifacts(const Pack& pack);

  /// Throws InputError for a bad manifest. If files are missing, the others are kept for an hour's upload.
  std::shared_ptr<const Claim> claim(const RunFiles& run_files);

  /// What was shipped for a live run.
  std::shared_ptr<const Contents> contents_of(RunId run);

  /// Removes the runs and files that `retention` does not keep. Live runs keep all that they need.
  void tidy(Store& writer, const Retention& retention, const std::stop_token& stop);

 private:
  BlobStore store_in(const char* kind, const std::string& name) const;
  std::optional<Manifest> manifest_of(const RunFiles& run_files) const;
  Contents read_contents(const RunFiles& run_files) const;
  std::set<fs::path> files_in_use();
  void trim_artifacts(const Retention& retention, const std::stop_token& stop);
  void trim_shipped(const CacheBounds& bounds, const std::stop_token& stop);
  bool make_room(std::uint64_t bytes, unsigned share_kept_free);

  fs::path folder_;
  Store& reader_;
  std::function<bool()> leads_;

  std::mutex claims_mutex_;  ///< Held while shipped files are removed.
  std::vector<std::weak_ptr<const Claim>> claims_;
  std::map<RunFiles, Seconds> awaited_until_;
  std::atomic<bool> has_refused_upload_ = false;

  std::mutex contents_mutex_;
  std::map<RunId, std::shared_ptr<const Contents>> contents_;
};

}  // namespace muster
