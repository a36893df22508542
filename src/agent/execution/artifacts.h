#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "agent/secrets/secret_mask.h"
#include "files/transfer.h"
#include "model/run/events.h"
#include "platform/files.h"

namespace muster {

/// One host's MUSTER_ARTIFACTS folder, and the files that its framework attaches to results.
class ArtifactTray {
 public:
  /// `label` is a folder name unique to this host within the run.
  ArtifactTray(fs::path folder, std::string label, std::uint32_t attempt = 0);

  const fs::path& folder() const { return folder_; }

  void test_ran(TestId test, Seconds started_at, Seconds ended_at) { spans_.push_back({test, started_at, ended_at}); }
  void attach(std::optional<TestId> test, const fs::path& file, const fs::path& name);

  /// As `attach`, for a file that may be written again before it is sent.
  void attach_copy(std::optional<TestId> test, const fs::path& file, const fs::path& name);
  bool has_attached() const;

  /// Attaches what is new in the folder, before a later test can write under the same name. No test may be running.
  void attach_new_files();

  /// Uploads the attached files, which another thread may do. With `folder_too` it also empties the folder, giving each
  /// file to the test that was running when it was last written, where just one was.
  std::vector<Artifact> send(const BlobCall& put, const SecretMask& secrets, bool folder_too);

 private:
  struct Span {
    TestId test = 0;
    Seconds started_at = 0;
    Seconds ended_at = 0;
  };

  class Timeline;

  struct File {
    std::optional<TestId> test;
    fs::path path;
    fs::path name;
    platform::FileStamp stamp;
  };

  /// A file of the folder that has been attached.
  struct Taken {
    platform::FileStamp stamp;
    std::string hash;     ///< Of its copy.
    bool is_log = false;  ///< Tests add to it, so it waits for the host's end.
  };

  /// What the sending thread shares.
  struct Outgoing {
    std::mutex mutex;
    std::vector<File> files;
  };

  bool is_still_empty();
  std::vector<File> new_files_in_folder() const;
  fs::path place_for_copy(const fs::path& file) const;
  void mark_taken(const fs::path& file, std::string hash);

  fs::path folder_;
  fs::path copies_;
  std::string label_;
  std::uint32_t attempt_;
  std::vector<Span> spans_;  ///< Since the folder was last looked at.
  std::optional<TestId> test_before_;
  std::map<fs::path, Taken> taken_;
  std::optional<platform::FileStamp> empty_folder_;  ///< As it was when it was last seen to be empty.
  Seconds next_look_at_ = 0;
  std::unique_ptr<Outgoing> outgoing_ = std::make_unique<Outgoing>();
  std::uint32_t sent_ = 0;
};

}  // namespace muster
