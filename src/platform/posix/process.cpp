#include "platform/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstring>

#include "platform/files.h"
#include "platform/fork_servers.h"
#include "platform/mishaps.h"
#include "platform/posix/errors.h"
#include "platform/posix/handle_passing.h"
#include "platform/posix/supervisor.h"
#include "platform/posix/supervisor_pool.h"
#include "platform/upkeep.h"

namespace muster::platform {
namespace {

struct Deadman {
  Deadman() {
    // Numbered above the places to which a supervisor's handles are copied, so that no copy overwrites it.
    const Handle low(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    timer = Handle(fcntl(low.get(), F_DUPFD_CLOEXEC, supervisor_deadman + 1));
    if (!timer) fail("create a timer", EMFILE);
  }

  Handle timer;
  std::atomic<bool> has_acted = false;
};

Deadman& deadman() {
  static Deadman instance;
  return instance;
}

SupervisorPool& pool() {
  static SupervisorPool instance;
  return instance;
}

std::string program_of(const Command& command) {
  const std::string& name = command.arguments.at(0);
  if (contains(name, "/")) return name;
  const std::optional<fs::path> found = find_program(name, command.environment);
  if (!found) throw Error(fmt::format("cannot start {}: no such program in PATH", name));
  return found->string();
}

std::string pack(const Command& command) {
  std::string strings;
  const auto add = [&](const std::string& text) {
    if (text.find('\0') != std::string::npos) throw Error("a command or variable holds a NUL character");
    strings.append(text).push_back('\0');
  };
  add(command.directory.string());
  add(command.input.string());
  add(command.errors.string());
  add(program_of(command));
  for (const std::string& argument : command.arguments) add(argument);
  for (const auto& [name, value] : command.environment) add(fmt::format("{}={}", name, value));
  return strings;
}

Handle open_output(const Command& command, Stream& read_end) {
  if (!command.output.empty()) {
    Handle file(open(command.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) fail("write " + command.output.string());
    return file;
  }
  std::array<int, 2> ends{};
  if ((command.has_packet_output ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data())
                                 : pipe2(ends.data(), O_CLOEXEC)) != 0)
    fail("create a pipe");
  read_end = Stream(Handle(ends[0]));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Handle(ends[1]);
}

bool send_request(int supervisor, SupervisorRequest header, std::string_view strings, int output,
                  const Command& command) {
  return send_with_handles(supervisor, header, output, command.view) &&
         send(supervisor, strings.data(), strings.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(strings.size()) &&
         (command.tracer == no_handle || send_with_handles(supervisor, '\0', command.tracer));
}

template <class Reply>
bool receive(int supervisor, Reply& reply) {
  constexpr Seconds between_thaws_s = 0.5;
  // Counted in rounds, so that time for which this process was frozen as well is not held against the supervisor.
  for (int round = 0; !wait_for_any({supervisor}, steady_now() + between_thaws_s); ++round) {
    if (round * between_thaws_s >= supervisor_patience_s) return false;
    pool().thaw();
  }
  return uninterrupted([&] { return recv(supervisor, &reply, sizeof reply, MSG_WAITALL); }) == sizeof reply;
}

void give_up_on(Handle supervisor) {
  record_mishap(Mishap::lost_supervisor, "a test's supervisor was killed, or did not answer");
  pool().discard(std::move(supervisor));
}

/// A shell passes the signal that ended its child on as a status.
bool was_told_to_end(const ExitStatus& status) {
  constexpr int shell_offset = 128;
  const int signal = status.signal != 0 ? status.signal : status.code - shell_offset;
  return signal == SIGTERM || signal == SIGHUP || signal == SIGKILL;
}

}  // namespace

std::string describe(const ExitStatus& status) {
  if (status.signal == 0) return fmt::format("exited with status {}", status.code);
  const char* name = sigabbrev_np(status.signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", status.signal);
}

Process::Process(const Command& command) : spares_leftovers_(command.spares_leftovers) {
  const std::string strings = pack(command);
  const Handle write_end = open_output(command, output_);
  if (start_as_fork(command, write_end.get())) return;

  supervisor_ = pool().take(deadman().timer.get());
  const SupervisorRequest header{static_cast<std::uint32_t>(strings.size()),
                                 static_cast<std::uint32_t>(command.arguments.size()), spares_leftovers_ ? 1U : 0U,
                                 command.tracer != no_handle ? 1U : 0U};
  SupervisorStarted started;
  if (!send_request(supervisor_.get(), header, strings, write_end.get(), command) ||
      !receive(supervisor_.get(), started)) {
    give_up_on(std::move(supervisor_));
    throw Error("the supervisor of " + command.arguments[0] + " did not answer");
  }
  if (started.error != 0) {
    pool().give_back(std::move(supervisor_));
    fail("start " + command.arguments[0], started.error);
  }
  id_ = started.id;
}

bool Process::start_as_fork(const Command& command, NativeHandle output) {
  // A tracer must see each process start.
  if (command.fork_servers == nullptr || command.tracer != no_handle) return false;
  const std::shared_ptr<Process> server = command.fork_servers->ready_for(command);
  if (!server) return false;
  Handle channel(fcntl(server->output().handle(), F_DUPFD_CLOEXEC, 0));
  std::string arguments = join(command.arguments, std::string_view("\0", 1)) + '\0';
  SupervisorStarted started;
  if (!send_bytes_with_handles(channel.get(), {arguments.data(), arguments.size()}, output) ||
      !receive(channel.get(), started)) {
    server->kill();
    return false;
  }
  fork_server_ = server;
  supervisor_ = std::move(channel);
  id_ = started.id;
  return true;
}

Process::~Process() {
  try {
    kill();
    if (fork_server_) fork_server_->kill();
    if (!leftovers_) return;
    supervisor_ = std::move(leftovers_);
    status_.reset();
    kill();
  } catch (const std::exception& error) {
    // The supervisor kills the process all the same, once its socket has closed.
    record_mishap(Mishap::lost_supervisor, error.what());
  }
}

Handles Process::handles() const { return {output_.handle(), supervisor_.get()}; }

std::optional<ExitStatus> Process::status() {
  if (!status_ && wait_for_any({supervisor_.get()}, 0)) receive_status();
  return status_;
}

ExitStatus Process::kill() {
  if (status_) return *status_;
  if (fork_server_) {
    fork_server_->kill();
  } else {
    const SupervisorRequest request;
    send(supervisor_.get(), &request, sizeof request, MSG_NOSIGNAL);
  }
  return receive_status();
}

ExitStatus Process::receive_status() {
  SupervisorEnded ended;
  Handle supervisor = std::move(supervisor_);
  const bool has_answered = receive(supervisor.get(), ended);
  if (!has_answered) ended.wait_status = SIGKILL;
  if (fork_server_) {
    if (!has_answered || (ended.leaked != 0 && !spares_leftovers_)) fork_server_->kill();
    if (ended.leaked == 0) fork_server_.reset();
  } else if (!has_answered) {
    give_up_on(std::move(supervisor));
  } else if (spares_leftovers_ && ended.leaked != 0) {
    leftovers_ = std::move(supervisor);
  } else {
    pool().give_back(std::move(supervisor));
  }
  if (ended.by_deadman != 0) deadman().has_acted = true;
  status_.emplace(ExitStatus{.code = WIFEXITED(ended.wait_status) ? WEXITSTATUS(ended.wait_status) : 0,
                             .signal = WIFSIGNALED(ended.wait_status) ? WTERMSIG(ended.wait_status) : 0,
                             .leaked = ended.leaked != 0});
  if (ended.by_itself != 0 && was_told_to_end(*status_)) record_mishap(Mishap::outside_kill, describe(*status_));
  return *status_;
}

void set_deadman(Seconds deadline) {
  itimerspec time{};
  if (deadline != never)
    time.it_value = {static_cast<time_t>(deadline), static_cast<long>(std::fmod(deadline, 1) * 1e9)};
  timerfd_settime(deadman().timer.get(), TFD_TIMER_ABSTIME, &time, nullptr);
}

bool deadman_has_acted() { return deadman().has_acted; }

void reset_deadman() {
  set_deadman(never);
  deadman().has_acted = false;
}

void dismiss_idle_supervisors() { pool().dismiss_idle(); }

void thaw_supervisors() { pool().thaw(); }

}  // namespace muster::platform
