#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/time.h"

namespace muster {

/// The screenshots, traces and snapshots that frameworks have written below `folder` since a time, relative to it.
std::vector<fs::path> files_written_for_people(const fs::path& folder, Seconds unix_time);

/// Finds those that a failed test has written. Any thread may call it.
class FailureFiles {
 public:
  /// If other tests ran meanwhile, only the files that are named after this one count. None if looking has already
  /// taken too much of the run's time.
  std::vector<fs::path> of_test(const fs::path& folder, const std::string& test, Seconds started_at, bool ran_alone);

 private:
  std::mutex mutex_;
  Seconds began_at_ = steady_now();
  Seconds spent_s_ = 0;
};

}  // namespace muster
