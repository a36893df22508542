#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "client/connection.h"
#include "files/transfer.h"
#include "net/loop.h"
#include "reports/run_view.h"

namespace muster::client {

/// Fetches the content of some of a run's artifacts, with one try.
void download_artifacts(Connection& connection, RunId run, const std::vector<Artifact>& artifacts,
                        const BlobStore& blobs);

/// Brings one run's artifacts to this machine as they appear, each into its test's folder.
class ArtifactDownloads {
 public:
  /// Without a `chosen_folder` they go below muster-results.
  ArtifactDownloads(Connection& connection, std::string chosen_folder)
      : connection_(connection), chosen_folder_(std::move(chosen_folder)) {}

  /// Starts on those that `view` has gained, and does not wait. Whatever goes wrong is left to `finish`.
  void start_new(const RunView& view);

  /// Gets all that are not here, notes in `view` where each is, and returns their folder. Throws if any is not saved.
  fs::path finish(RunView& view);

 private:
  struct File {
    std::string hash;
    fs::path path;
    bool is_saved = false;
  };

  void place_new(const RunView& view);
  void save_waiting();
  void save(const std::vector<File*>& files, const BlobCall& fetch, Seconds patience_s) const;

  Connection& connection_;
  const std::string chosen_folder_;
  fs::path folder_;
  std::string route_;
  std::deque<File> files_;  ///< In the order of the view's artifacts.
  std::set<fs::path> used_;

  std::mutex mutex_;
  std::vector<File*> waiting_;
  std::unique_ptr<net::Transport> transport_;  ///< The thread's own.
  std::unique_ptr<net::Loop> thread_;          ///< Null until there is something.
};

}  // namespace muster::client
