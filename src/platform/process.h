#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/text.h"
#include "platform/io.h"

namespace muster::platform {

class ForkServers;

struct Command {
  Strings arguments;   ///< The first is the program; a bare name is looked up in the environment's PATH.
  fs::path directory;  ///< Empty for the current one.
  StringMap environment;
  fs::path input;                       ///< A file for standard input; empty for none.
  fs::path errors;                      ///< A file for standard error; empty to join it to standard output.
  fs::path output;                      ///< A file for standard output; empty to read it from the Process.
  bool spares_leftovers = false;        ///< What it leaves running when it exits lives until the Process is destroyed.
  NativeHandle view = no_handle;        ///< The FileView in which it runs, if any.
  NativeHandle tracer = no_handle;      ///< From the Tracer that watches it, if any.
  ForkServers* fork_servers = nullptr;  ///< Set by `ForkServers::offer`.
  bool has_packet_output = false;       ///< Its output is a socket of packets, which carries requests too.
};

struct ExitStatus {
  int code = 0;
  int signal = 0;       ///< The signal that ended it, or on Windows the exception; otherwise 0.
  bool leaked = false;  ///< It left processes running, which were killed unless they are spared.

  bool succeeded() const { return code == 0 && signal == 0; }
};

/// "exited with status 3", "was killed by SIGSEGV".
std::string describe(const ExitStatus& status);

/// A program and all that it starts. None of them outlives this object or Muster itself, nor as a rule the first one.
class Process {
 public:
  /// Throws Error when the program cannot be started.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Standard output and standard error, in the order written.
  Stream& output() { return output_; }

  /// What to wait on for more output or for the end.
  Handles handles() const;
  NativeHandle end_handle() const { return supervisor_.get(); }

  /// Set once the whole tree, but for what is spared, has gone. Output may still be unread.
  std::optional<ExitStatus> status();

  /// Ends the whole tree and waits for that.
  ExitStatus kill();

  int id() const { return id_; }

 private:
  bool start_as_fork(const Command& command, NativeHandle output);
  ExitStatus receive_status();

  Handle supervisor_;
  Stream output_;
  int id_ = 0;
  std::optional<ExitStatus> status_;
  bool spares_leftovers_ = false;
  Handle leftovers_;                      ///< The supervisor, once it has only those.
  std::shared_ptr<Process> fork_server_;  ///< Of a fork. It answers as the supervisor, and takes the tree with it.
};

struct Completed {
  ExitStatus status;
  std::string output;
  bool timed_out = false;
};

/// Runs a helper program to its end and keeps all its output.
Completed run_to_end(const Command& command, Seconds limit = never);

/// Every `main` calls this first: supervisors are copies of the running program. Does not return in a supervisor.
void become_supervisor_if_asked(int argc, char** argv);

/// At `deadline` on the steady clock every supervisor kills its tree, even if this process is frozen by then.
void set_deadman(Seconds deadline);

/// Whether that has killed anything since the last reset.
bool deadman_has_acted();
void reset_deadman();

/// Supervisors are reused from one process to the next. This ends those not in use.
void dismiss_idle_supervisors();

}  // namespace muster::platform
