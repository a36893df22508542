#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/capture.h"
#include "runners/pytest/channel.h"
#include "runners/runner.h"

namespace muster::pytest {

/// One pytest process with all that it starts: a new interpreter, or a fork of the lead. What it leaves running
/// when its session ends lives as long as this object, since other workers may be using it.
class PythonProcess {
 public:
  /// The process keeps its files in a new folder inside the slot's.
  explicit PythonProcess(const Slot& slot);
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess() { kill(); }

  void spawn(platform::Command command);

  /// Returns the addresses that the fork's keeper and the fork itself are to dial.
  Strings expect_fork();

  const fs::path& folder() const { return folder_; }
  void send(const Strings& fields) { channel_.send(fields); }

  /// Waits for a message, passing notes and errors to `job`. Nothing once the process has ended and all that it said
  /// has been read. When the job says to stop, the process is killed.
  std::optional<Message> next(Job& job);

  /// Sends a last order, waits for the end, and fails the job unless pytest ended in good order.
  void finish(const Strings& order, Job& job);

  bool has_finished() const { return finished_; }
  bool has_leftovers() const { return status_ && status_->leaked; }
  bool has_ended() { return poll_status(); }
  bool was_stopped() const { return stopped_; }

  /// "exited with status 0", "was killed by SIGSEGV".
  std::string how_it_ended() const;

  /// What it has printed outside pytest's capture since the last call.
  std::string take_output();

  /// What pytest was holding of a test's output when the process ended.
  std::string captured_output() const;

 private:
  struct Interpreter {
    Interpreter(Launcher& launcher, const platform::Command& command) : process(launcher.start(command)) {}

    platform::Process process;
  };

  bool poll_status();
  void kill();
  platform::Handles handles() const;

  Launcher& launcher_;
  fs::path folder_;
  Channel channel_;
  std::optional<Interpreter> interpreter_;
  std::optional<Channel> keeper_;
  bool ended_ = false;
  bool finished_ = false;
  bool stopped_ = false;
  std::optional<platform::ExitStatus> status_;  ///< Stays empty if the keeper itself was killed.
  Capture output_;
  std::uint64_t output_read_ = 0;
};

}  // namespace muster::pytest
