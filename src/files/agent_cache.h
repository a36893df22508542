#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "files/transfer.h"
#include "files/workspace.h"

namespace muster {

/// What an agent keeps between runs: blobs, workspaces and the runners' cache. Processes may share one.
class AgentCache {
 public:
  explicit AgentCache(fs::path folder) : folder_(std::move(folder)) {}

  /// A workspace that holds the files of a manifest, each verified against its hash on the way in.
  std::unique_ptr<Workspace> lay_out(const std::string& manifest_hash, const std::string& key,
                                     const BlobCall& fetch) const;

  fs::path runners_folder() const { return folder_ / "cache"; }

  /// Creates the runners' folder, and keeps all in it from being removed until the handle closes.
  platform::Handle use_runners_folder() const;

  /// Removes what no run is using, the longest unused first, until all is within `most_bytes` and a month, and the
  /// disk has ample room. Returns the bytes removed.
  std::uint64_t trim(std::uint64_t most_bytes, const std::stop_token& stop) const;

 private:
  fs::path folder_;
};

}  // namespace muster
