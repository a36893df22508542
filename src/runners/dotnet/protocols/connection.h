#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/capture.h"
#include "platform/io.h"
#include "platform/process.h"
#include "runners/dotnet/protocols/framing.h"
#include "runners/runner.h"

namespace muster::dotnet {

/// A test host's process, and the socket that it dials back on.
class Connection {
 public:
  /// `command_for` is given the port to dial.
  Connection(Launcher& launcher, const std::function<platform::Command(const std::string&)>& command_for,
             Unframe unframe, Job& job)
      : job_(&job),
        unframe_(unframe),
        listener_(launcher.listen()),
        process_(launcher.start(command_for(std::to_string(listener_.port())))) {}

  /// A host that outlives its first job waits under the time limits of the next.
  void serve(Job& job) { job_ = &job; }

  /// Waits for the host to dial in. Does nothing if it has gone.
  void send(std::string_view bytes);

  /// For a program that hands the work to a child, which dials in anew. What is sent and received is then the child's.
  void turn_to_next_caller();

  /// Whether there has been such a turn.
  bool has_two_callers() const { return first_socket_.has_value(); }

  /// All that the first caller has said since.
  std::string_view first_callers_words() const { return first_received_; }

  int process_id() const { return process_.id(); }

  /// For a host that would wait for ever if its child died: ends it once it has been silent and childless so long.
  void depend_on_child(unsigned seconds) { most_childless_looks_ = seconds; }

  /// Whether it was ended for that.
  bool lost_child() const { return lost_child_; }

  /// The next message, which lasts until the next call. Nothing once the host has gone and all it said was read.
  std::optional<std::string_view> receive();

  /// Gives the host a moment to leave. Nothing if it had to be killed.
  std::optional<platform::ExitStatus> close();

  /// Whether the job ran out of time or was cancelled.
  bool stopped() const { return stopped_; }

  /// What the process has printed since the last call.
  std::string take_output() { return output_.take(); }

 private:
  /// Waits for anything to happen and reads it. False once nothing more can come.
  bool pump(Seconds at_most = never);

  Job* job_;
  Unframe unframe_;
  platform::Listener listener_;
  platform::Process process_;
  std::optional<platform::Stream> socket_;
  std::string received_;
  std::optional<platform::Stream> first_socket_;
  std::string first_received_;
  std::size_t consumed_ = 0;
  Capture output_;
  bool stopped_ = false;
  unsigned most_childless_looks_ = 0;
  bool lost_child_ = false;
  std::optional<platform::ExitStatus> status_;
};

}  // namespace muster::dotnet
