#pragma once

#include "base/file.h"
#include "platform/process.h"

namespace muster {

/// Has git log what a command asks of it, which shows a failure that the command then hides or takes for an answer.
class GitTrace {
 public:
  /// Changes `command`, unless it keeps such a log itself. The log is `file`, which is emptied.
  GitTrace(platform::Command& command, fs::path file);

  /// A subcommand, such as "grep", that was to examine the project and found no repository. Empty for none.
  std::string fruitless_subcommand() const;

 private:
  bool is_written_in_test(const std::string& subcommand) const;

  const platform::Command& command_;
  fs::path file_;
};

}  // namespace muster
