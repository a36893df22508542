#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/capture.h"
#include "runners/runner.h"

namespace muster {

/// Looks for a sanitizer's report from one process. A sanitizer exits with the same status as a failed test does, and
/// its finding must not be forgiven when that test is retried or quarantined.
class SanitizerWatch {
 public:
  SanitizerWatch() = default;

  /// Also looks in the files to which the command's `log_path` options send reports. Make it before the process.
  explicit SanitizerWatch(const platform::Command& command);

  void add(std::string_view output);

  /// For a process that did not end well. Fails the job, and returns true, if a sanitizer had spoken.
  bool report(Job& job, int process_id = 0);

 private:
  void add_logs(const std::string& name_part);

  std::vector<fs::path> log_prefixes_;
  fs::file_time_type began_;
  std::string recent_;
  Capture report_;
  bool found_ = false;
};

}  // namespace muster
