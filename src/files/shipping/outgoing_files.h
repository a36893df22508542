#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "platform/files.h"
#include "protocol/content.h"

namespace muster {

/// Hashed files that are about to be sent, and that another program may still be writing to.
class OutgoingFiles {
 public:
  /// Finds a file on this machine by its name in the manifest.
  using PathOf = fs::path (*)(const std::string& name);

  OutgoingFiles() = default;
  OutgoingFiles(Manifest manifest, PathOf path_of);

  const Manifest& manifest() const { return manifest_; }
  std::optional<fs::path> locate(const std::string& hash) const;

  /// Copies those files of `hashes` that have changed since they were hashed, and puts the copies in the manifest. One
  /// that was deleted leaves it. Returns whether there was any.
  bool snapshot_changed(const Strings& hashes);

 private:
  void snapshot(ManifestEntry& entry, const platform::FileStamp& stamp);
  void index();

  Manifest manifest_;
  PathOf path_of_ = nullptr;
  std::unique_ptr<platform::TemporaryFolder> snapshots_folder_;
  std::map<std::string, fs::path> snapshots_by_name_;
  std::map<std::string, std::size_t> entries_by_hash_;
};

}  // namespace muster
