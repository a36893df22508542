#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "platform/process.h"

namespace muster::platform {

/// Makes a process for each test cheap. A program that is started again and again is kept waiting at `main`, and forked
/// there, once a trial has shown that no test could tell. Until then, and on Windows, each start is a fresh one.
/// One thread uses it.
class ForkServers {
 public:
  /// Keeps a file in `folder`, which the processes must see at that path.
  ForkServers(const fs::path& folder, bool is_allowed)
      : hook_(folder / "muster-fork-hook.so"), is_allowed_(is_allowed) {}

  /// Lets the Process of `command` be a fork, if its program and settings allow one.
  void offer(Command& command);

  /// For Process: an idle server whose forks can stand for `command`, or null.
  std::shared_ptr<Process> ready_for(const Command& command);

 private:
  /// Commands that differ only in the text of their arguments.
  struct Start {
    Command like;
    unsigned fresh_starts = 0;
    unsigned patience = 2;  ///< A server costs about as much as this many fresh starts.
    std::shared_ptr<Process> server;
    bool is_ready = false;
    bool is_declined = false;

    /// The next one waits longer, so that servers which do not last never cost much.
    void stop_server() {
      if (!server) return;
      server.reset();
      is_ready = false;
      fresh_starts = 0;
      patience *= 2;
    }
  };

  void start_server(Start& start);

  fs::path hook_;
  bool is_allowed_;
  bool has_hook_ = false;
  std::map<std::string, bool> can_fork_;  ///< By program.
  std::list<Start> starts_;               ///< The last used comes first.
};

}  // namespace muster::platform
