#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "files/transfer.h"
#include "model/run/events.h"

namespace muster {

/// One host's MUSTER_ARTIFACTS folder, and the files that its framework attaches to results.
class ArtifactTray {
 public:
  /// `label` is a folder name unique to this host within the run.
  ArtifactTray(fs::path folder, std::string label);

  const fs::path& folder() const { return folder_; }

  void test_ran(TestId test, Seconds started_at, Seconds ended_at) { spans_.push_back({test, started_at, ended_at}); }
  void attach(std::optional<TestId> test, const fs::path& file, const fs::path& name) {
    attached_.push_back({test, file, name});
  }

  /// Uploads the attached files. With `folder_too` it also empties the folder, giving each file to the test that was
  /// running when it was last written, where just one was.
  std::vector<Artifact> send(const BlobCall& put, bool folder_too);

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
  };

  std::vector<File> files_in_folder() const;

  fs::path folder_;
  std::string label_;
  std::vector<Span> spans_;
  std::vector<File> attached_;
  std::uint32_t sent_ = 0;
};

}  // namespace muster
