#pragma once

#include <optional>
#include <string>

#include "platform/process.h"

namespace muster {

/// The only way for a runner to start a process, listen or find a program; scripts/lib/includes.py checks that. The
/// agent chooses one for each host, and so decides what the host's processes see and what is observed of them.
/// A process may outlive its launcher's host, as one that lists the tests and then serves all slots does.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// Throws Error when the program cannot be started.
  virtual platform::Process start(const platform::Command& command) = 0;

  /// A port that the processes of `start` reach on their loopback address.
  virtual platform::Listener listen() = 0;

  /// Looks `name` up in the PATH of `environment`, among the files that the processes of `start` see.
  virtual std::optional<fs::path> find_program(const std::string& name, const StringMap& environment) = 0;

  /// The processes of `start` may know the project by another path than the runner does. `start` translates its
  /// command; these are for paths that a process is told, or tells, in any other way.
  virtual std::string paths_inside(std::string text) const { return text; }
  virtual fs::path path_outside(const fs::path& path) const { return path; }
};

/// Starts processes on this machine as it is. Any thread may use it.
Launcher& direct_launcher();

}  // namespace muster
