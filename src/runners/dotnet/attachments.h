#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "platform/files.h"
#include "runners/runner.h"

namespace muster::dotnet {

/// The files that one host's tests attach. A host gives only their paths, where the next test may write its own.
class Attachments {
 public:
  Attachments(const Slot& slot, Batch& batch) : slot_(slot), batch_(batch) {}

  /// Copies a result's files as soon as it arrives, and gives the paths to `attach`.
  Strings keep(const Strings& files);

  void attach(std::size_t index, const Strings& kept);

 private:
  struct Original {
    fs::path file;
    platform::FileStamp stamp;
  };

  void note_if_shared(const fs::path& file, const platform::FileStamp& stamp);

  const Slot& slot_;
  Batch& batch_;
  Seconds began_at_ = unix_now();
  std::map<std::string, Original> originals_;  ///< By the path of the copy.
  std::map<fs::path, platform::FileStamp> last_versions_;
};

}  // namespace muster::dotnet
