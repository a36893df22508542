#include "platform/posix/supervisor.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "platform/posix/errors.h"
#include "platform/posix/handle_passing.h"
#include "platform/posix/orphans.h"
#include "platform/posix/tracing/filter.h"
#include "platform/process.h"

namespace muster::platform {
namespace {

pid_t latest_group = 0;

struct Request {
  SupervisorRequest header;
  Handle output;
  Handle view;
  Handle tracer;
  std::string strings;
};

std::optional<Request> receive_request() {
  Request request;
  std::array<Handle, 2> handles;
  if (!receive_with_handles(supervisor_socket, request.header, handles)) return {};
  if (request.header.bytes == 0) return request;
  if (!handles[0]) return {};
  request.output = std::move(handles[0]);
  request.view = std::move(handles[1]);
  request.strings.resize(request.header.bytes);
  if (recv(supervisor_socket, request.strings.data(), request.header.bytes, MSG_WAITALL) != request.header.bytes) {
    return {};
  }
  if (request.header.is_traced == 0) return request;
  if (char unused = 0; !receive_with_handles(supervisor_socket, unused, handles) || !handles[0]) return {};
  request.tracer = std::move(handles[0]);
  return request;
}

template <class Reply>
void reply(const Reply& value) {
  send(supervisor_socket, &value, sizeof value, MSG_NOSIGNAL);
}

/// Moves a process that has one thread into a FileView, and to the root folder.
bool enter_view(int view) {
  // This fails, harmlessly, when the view has no user namespace of its own.
  setns(ioctl(view, NS_GET_USERNS), CLONE_NEWUSER);
  return setns(view, CLONE_NEWNS) == 0;
}

/// Runs between vfork and exec, and returns only on failure.
void execute(char** strings, char** environment, const Request& request, pid_t group) {
  const int output = request.output.get();
  const int view = request.view.get();
  const int input = open(*strings[1] != '\0' ? strings[1] : "/dev/null", O_RDONLY | O_CLOEXEC);
  const int errors = *strings[2] != '\0' ? open(strings[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : output;
  if (input < 0 || errors < 0 || (view != no_handle && !enter_view(view))) return;
  if (*strings[0] != '\0' && chdir(strings[0]) != 0) return;
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  if (setpgid(0, group) != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (request.tracer && !submit_to_tracer(request.tracer.get())) return;
  execve(strings[3], strings + 4, environment);
}

/// A program gets a process group of its own, but does not lead it, just as under a script or ctest. A leader could not
/// call setsid, and the `setsid` command would return at once with 0. The group lasts until this leader is reaped.
[[gnu::noinline]] pid_t make_group() {
  const pid_t leader = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (leader == 0) _exit(setpgid(0, 0));
  return leader;
}

[[gnu::noinline]] SupervisorStarted spawn(char** strings, char** environment, const Request& request, pid_t group) {
  // posix_spawn cannot ask for the child to die with its parent.
  volatile int error = 0;
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    execute(strings, environment, request, group);
    error = errno;
    _exit(127);
  }
  if (child < 0) return {.error = errno};
  if (error != 0) waitpid(child, nullptr, 0);
  return {child, error};
}

SupervisorStarted start(Request request) {
  const pid_t group = make_group();
  if (group < 0) return {.error = errno};
  std::vector<char*> strings;
  for (std::size_t at = 0; at < request.strings.size(); at = request.strings.find('\0', at) + 1) {
    strings.push_back(request.strings.data() + at);
  }
  const std::ptrdiff_t arguments_end = 4 + static_cast<std::ptrdiff_t>(request.header.arguments);
  strings.insert(strings.begin() + arguments_end, nullptr);
  strings.push_back(nullptr);
  const SupervisorStarted started = spawn(strings.data(), strings.data() + arguments_end + 1, request, group);
  waitpid(group, nullptr, 0);
  latest_group = group;
  return started;
}

/// Until they are reaped their ids cannot be reused, so signalling these never hits a stranger.
std::vector<pid_t> children() {
  std::vector<pid_t> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    const std::optional<double> id = parse_number(entry.path().filename().string());
    siginfo_t unused;
    if (id && waitid(P_PID, static_cast<id_t>(*id), &unused, WEXITED | WNOHANG | WNOWAIT) == 0) {
      found.push_back(static_cast<pid_t>(*id));
    }
  }
  return found;
}

/// Reaps whatever has exited, and says whether anything still runs.
bool reap(pid_t program, std::optional<int>& program_status) {
  for (;;) {
    int status = 0;
    const pid_t ended = waitpid(-1, &status, WNOHANG);
    if (ended <= 0) return ended == 0;
    if (ended == program) program_status = status;
  }
}

void kill_tree(pid_t program, std::optional<int>& program_status) {
  while (reap(program, program_status)) {
    bool killed = false;
    for (const pid_t child : children()) {
      // While a child is in the group, its id cannot be a stranger's.
      ::kill(getpgid(child) == latest_group ? -latest_group : -child, SIGKILL);
      killed |= ::kill(child, SIGKILL) == 0;
    }
    if (!killed) return;  // What is left belongs to another user.
    siginfo_t unused;
    waitid(P_ALL, 0, &unused, WEXITED | WNOWAIT);
  }
}

enum class Event : std::uint8_t { request, child_exited, terminate, deadman };

Event next_event(int signals, int deadman = no_handle) {
  std::array<pollfd, 3> watched{{{supervisor_socket, POLLIN, 0}, {signals, POLLIN, 0}, {deadman, POLLIN, 0}}};
  uninterrupted([&] { return poll(watched.data(), watched.size(), -1); });
  if (watched[2].revents != 0) return Event::deadman;
  if (watched[1].revents == 0) return Event::request;
  signalfd_siginfo signal{};
  return read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGCHLD ? Event::child_exited
                                                                                  : Event::terminate;
}

/// Lets what a program has left run on, until it is no longer wanted. False when the supervisor is told to end.
bool spare_leftovers(int program_status, int signals) {
  reply(SupervisorEnded{.wait_status = program_status, .leaked = 1, .by_itself = 1});
  std::optional<int> unused;
  Event event = next_event(signals, supervisor_deadman);
  for (; event == Event::child_exited; event = next_event(signals, supervisor_deadman)) reap(0, unused);
  kill_tree(0, unused);
  if (event == Event::terminate) return false;
  reply(SupervisorEnded{.by_deadman = event == Event::deadman ? 1 : 0});
  return true;
}

/// Watches one program to its end. False when the supervisor is told to end.
bool watch(pid_t program, int signals, bool spares_leftovers) {
  std::optional<int> status;
  bool others_remain = false;
  Event event = next_event(signals, supervisor_deadman);
  for (; event == Event::child_exited; event = next_event(signals, supervisor_deadman)) {
    others_remain = reap(program, status);
    if (status) break;
  }
  const bool by_itself = status.has_value();
  const bool leaked = by_itself && others_remain;
  if (leaked && spares_leftovers) return spare_leftovers(*status, signals);
  kill_tree(program, status);
  if (event == Event::terminate) return false;
  reply(SupervisorEnded{status.value_or(SIGKILL), leaked ? 1 : 0, event == Event::deadman ? 1 : 0, by_itself ? 1 : 0});
  return true;
}

/// False when it is told to end, and true when Muster has no more use for it.
bool supervise() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "test-supervisor");
  prctl(PR_SET_PDEATHSIG, SIGCONT);  // Even a stopped one must see its socket close.
  mark_descendants();
  for (const int handle : {supervisor_socket, supervisor_deadman}) fcntl(handle, F_SETFD, FD_CLOEXEC);
  sigset_t handled;
  sigemptyset(&handled);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&handled, signal);
  pthread_sigmask(SIG_SETMASK, &handled, nullptr);
  const int signals = signalfd(-1, &handled, SFD_CLOEXEC);
  for (Event event = next_event(signals); event != Event::terminate; event = next_event(signals)) {
    if (event == Event::child_exited) continue;
    std::optional<Request> request = receive_request();
    if (!request) return true;
    if (request->header.bytes == 0) continue;
    const bool spares_leftovers = request->header.spares_leftovers != 0;
    const SupervisorStarted started = start(std::move(*request));
    reply(started);
    if (started.error == 0 && !watch(started.id, signals, spares_leftovers)) return false;
  }
  return false;
}

}  // namespace

void become_supervisor_if_asked(int argc, char** argv) {
  if (argc != 2 || argv[1] != supervisor_argument) return;
  _exit(supervise() ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace muster::platform
