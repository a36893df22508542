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
#include <mutex>

#include "platform/files.h"
#include "platform/posix/detached.h"
#include "platform/posix/errors.h"
#include "platform/posix/supervisor.h"

namespace muster::platform {
namespace {

struct Deadman {
  Deadman() {
    // Numbered above the places to which a supervisor's handles are copied, so that no copy overwrites it.
    const Handle low(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    timer = Handle(fcntl(low.get(), F_DUPFD_CLOEXEC, supervisor_deadman + 1));
  }

  Handle timer;
  std::atomic<bool> has_acted = false;
};

Deadman& deadman() {
  static Deadman instance;
  return instance;
}

class SupervisorPool {
 public:
  Handle take() {
    {
      const std::scoped_lock lock(mutex_);
      std::erase_if(started_, [](pid_t id) { return waitpid(id, nullptr, WNOHANG) != 0; });
      while (!idle_.empty()) {
        Handle supervisor = std::move(idle_.back());
        idle_.pop_back();
        // An idle supervisor says nothing, so a readable socket means that it was killed.
        if (!wait_for_any({supervisor.get()}, 0)) return supervisor;
      }
    }
    return start();
  }

  void give_back(Handle supervisor) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(supervisor));
  }

  void dismiss() {
    const std::scoped_lock lock(mutex_);
    for (const Handle& supervisor : idle_) {
      shutdown(supervisor.get(), SHUT_WR);
      wait_for_any({supervisor.get()}, steady_now() + 1);
    }
    idle_.clear();
    std::erase_if(started_, [](pid_t id) { return waitpid(id, nullptr, WNOHANG) != 0; });
  }

 private:
  Handle start() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("start a supervisor");
    Handle ours(ends[0]);
    const Handle theirs(ends[1]);

    static_assert(supervisor_socket == 3 && supervisor_deadman == 4);
    std::array<char*, 1> no_variables{nullptr};
    pid_t id = 0;
    const int error = start_detached("/proc/self/exe", {"muster", std::string(supervisor_argument)},
                                     no_variables.data(), {theirs.get(), deadman().timer.get()}, id);
    if (error != 0) fail("start a supervisor", error);
    const std::scoped_lock lock(mutex_);
    started_.push_back(id);
    return ours;
  }

  std::mutex mutex_;
  std::vector<Handle> idle_;
  std::vector<pid_t> started_;
};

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
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("create a pipe");
  read_end = Stream(Handle(ends[0]));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Handle(ends[1]);
}

bool send_request(int supervisor, SupervisorRequest header, std::string_view strings, int output) {
  iovec part{&header, sizeof header};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof output)> control{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* passed = CMSG_FIRSTHDR(&message);
  *passed = {.cmsg_len = CMSG_LEN(sizeof output), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(passed), &output, sizeof output);
  return sendmsg(supervisor, &message, MSG_NOSIGNAL) == sizeof header &&
         send(supervisor, strings.data(), strings.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(strings.size());
}

template <class Reply>
bool receive(int supervisor, Reply& reply) {
  return uninterrupted([&] { return recv(supervisor, &reply, sizeof reply, MSG_WAITALL); }) == sizeof reply;
}

}  // namespace

std::string describe(const ExitStatus& status) {
  if (status.signal == 0) return fmt::format("exited with status {}", status.code);
  const char* name = sigabbrev_np(status.signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", status.signal);
}

Process::Process(const Command& command) {
  const std::string strings = pack(command);
  const Handle write_end = open_output(command, output_);

  supervisor_ = pool().take();
  const SupervisorRequest header{static_cast<std::uint32_t>(strings.size()),
                                 static_cast<std::uint32_t>(command.arguments.size())};
  SupervisorStarted started;
  if (!send_request(supervisor_.get(), header, strings, write_end.get()) || !receive(supervisor_.get(), started)) {
    throw Error("the supervisor of " + command.arguments[0] + " did not answer");
  }
  if (started.error != 0) {
    pool().give_back(std::move(supervisor_));
    fail("start " + command.arguments[0], started.error);
  }
  id_ = started.id;
}

Process::~Process() { kill(); }

Handles Process::handles() const { return {output_.handle(), supervisor_.get()}; }

std::optional<ExitStatus> Process::status() {
  if (!status_ && wait_for_any({supervisor_.get()}, 0)) receive_status();
  return status_;
}

ExitStatus Process::kill() {
  if (status_) return *status_;
  const SupervisorRequest request;
  send(supervisor_.get(), &request, sizeof request, MSG_NOSIGNAL);
  return receive_status();
}

ExitStatus Process::receive_status() {
  SupervisorEnded ended;
  Handle supervisor = std::move(supervisor_);
  if (receive(supervisor.get(), ended)) {
    pool().give_back(std::move(supervisor));
  } else {
    // The supervisor was killed, and took the program with it. Its process group is all that can still be found.
    ::kill(-id_, SIGKILL);
    ended.wait_status = SIGKILL;
  }
  if (ended.by_deadman != 0) deadman().has_acted = true;
  return status_.emplace(ExitStatus{.code = WIFEXITED(ended.wait_status) ? WEXITSTATUS(ended.wait_status) : 0,
                                    .signal = WIFSIGNALED(ended.wait_status) ? WTERMSIG(ended.wait_status) : 0,
                                    .leaked = ended.leaked != 0});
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

void dismiss_idle_supervisors() { pool().dismiss(); }

}  // namespace muster::platform
