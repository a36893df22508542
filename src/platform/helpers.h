#pragma once

// Programs that run beside the tests, and that must be allowed to finish what they write.

#include <optional>

#include "platform/process.h"

namespace muster::platform {

/// Asks a process's group to end, as Ctrl-C would. False if it cannot be reached.
bool ask_to_end(const Process& process);

/// Does that, and kills it after `patience_s`. Returns what it still printed.
std::string interrupt(Process& process, Seconds patience_s);

/// Reads a process's output into `output` until that holds `text`. False if it ends first, or at `deadline`.
bool read_until(Process& process, std::string_view text, std::string& output, Seconds deadline);

/// A user's script. Unlike a plain Process, what it leaves running lives as long as this object.
class Script {
 public:
  /// Its output goes to `log`. Throws Error when it cannot be started.
  Script(Command command, fs::path log);

  /// Nothing if `deadline` comes first, or `stop` can be read.
  std::optional<ExitStatus> wait(Seconds deadline, NativeHandle stop = no_handle);

  /// The two ends of what it has printed.
  std::string output() const;

 private:
  fs::path log_;
  Process process_;
};

}  // namespace muster::platform
