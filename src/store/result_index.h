#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "platform/files.h"
#include "store/store.h"

namespace muster {

struct IndexedResult {
  RunId run = 0;
  TestId test = 0;
  Seconds run_created_at = 0;
  Outcome outcome = Outcome::not_run;
  Seconds duration_s = 0;
  std::string agent;
  std::string configuration;
  std::string after;  ///< The test before it in its process.
};

/// Finds one test's attempts across finished runs. It is only a cache of their events, in a file of its own, and is
/// filled in the background when somebody first asks, so runs pay nothing for it.
class ResultIndex {
 public:
  struct Found {
    std::vector<IndexedResult> results;  ///< The newest first.
    bool complete = false;               ///< Otherwise more runs are being read.
  };

  ResultIndex(StoreLocation location, Store& reader) : location_(std::move(location)), reader_(reader) {}

  Found find(const std::string& project, const std::string& source, const std::string& name);

 private:
  void catch_up(const std::stop_token& stop);

  fs::path folder() const { return scratch_ ? scratch_->path() : location_.data_folder; }

  StoreLocation location_;
  std::optional<platform::TemporaryFolder> scratch_;  ///< Controllers on two machines cannot share a SQLite file.
  Store& reader_;
  std::mutex mutex_;
  std::unique_ptr<Database> database_;
  std::atomic<bool> working_ = false;
  std::jthread worker_;
};

}  // namespace muster
