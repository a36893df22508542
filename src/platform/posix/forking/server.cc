#include "platform/posix/forking/server.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "platform/posix/forking/channel.h"
#include "platform/posix/supervisor.h"

namespace muster::platform {
namespace {

/// Muster then starts fresh processes.
[[noreturn]] void give_up() { _exit(EXIT_FAILURE); }

/// The arguments and variables that /proc shows for this process.
class Appearance {
 public:
  Appearance() {
    std::size_t size = 0;
    for (char** variable = environ; *variable != nullptr; ++variable) size += std::strlen(*variable) + 1;
    void* area = mmap(nullptr, longest_fork_request + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) give_up();
    arguments_ = static_cast<char*>(area);
    variables_end_ = arguments_ + longest_fork_request;
    for (char** variable = environ; *variable != nullptr; ++variable)
      variables_end_ = stpcpy(variables_end_, *variable) + 1;
    read_layout();
  }

  char* arguments() const { return arguments_; }

  /// The server shows no variables, so that nobody who looks for a test's processes takes it for one.
  bool show_as_server() {
    layout_.env_end = layout_.env_start;
    return apply();
  }

  bool show_as_fork(std::size_t argument_bytes) {
    layout_.arg_start = std::bit_cast<std::uintptr_t>(arguments_);
    layout_.arg_end = layout_.arg_start + argument_bytes;
    layout_.env_start = layout_.arg_start + longest_fork_request;
    layout_.env_end = std::bit_cast<std::uintptr_t>(variables_end_);
    return apply();
  }

 private:
  /// The kernel takes the whole layout at once. proc(5) numbers these fields.
  void read_layout() {
    char text[2048]{};
    const int file = open("/proc/self/stat", O_RDONLY);
    if (read(file, text, sizeof text - 1) <= 0) give_up();
    close(file);
    unsigned long long fields[52]{};
    const char* space = std::strrchr(text, ')');
    for (int number = 3; number < 52 && (space = std::strchr(space + 1, ' ')) != nullptr; ++number)
      fields[number] = std::strtoull(space, nullptr, 10);
    layout_ = {.start_code = fields[26],
               .end_code = fields[27],
               .start_data = fields[45],
               .end_data = fields[46],
               .start_brk = fields[47],
               .brk = std::bit_cast<std::uintptr_t>(sbrk(0)),
               .start_stack = fields[28],
               .arg_start = fields[48],
               .arg_end = fields[49],
               .env_start = fields[50],
               .exe_fd = ~0U};
  }

  bool apply() { return prctl(PR_SET_MM, PR_SET_MM_MAP, &layout_, sizeof layout_, 0) == 0; }

  char* arguments_ = nullptr;
  char* variables_end_ = nullptr;
  prctl_mm_map layout_{};
};

/// Changes when the program, a library or the working folder is replaced, as a fresh process would find.
std::uint64_t stamp_of_files(const char* folder) {
  struct stat status{};
  std::uint64_t stamp = stat(folder, &status) == 0 ? status.st_ino : 0;
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* sum) {
    const char* path = *object->dlpi_name != '\0' ? object->dlpi_name : std::bit_cast<char*>(getauxval(AT_EXECFN));
    if (struct stat file{}; stat(path, &file) == 0)
      *static_cast<std::uint64_t*>(sum) += file.st_ino + (file.st_ctim.tv_sec * 1'000'000'000) + file.st_ctim.tv_nsec;
    return 0;
  };
  dl_iterate_phdr(add, &stamp);
  return stamp;
}

/// As when the program or a library was replaced before the first stamp.
bool maps_a_removed_file() {
  constexpr char mark[] = " (deleted)\n";
  const int file = open("/proc/self/maps", O_RDONLY);
  char text[PATH_MAX * 2];
  ssize_t size = 0;
  // Each read gives whole lines.
  while ((size = read(file, text, sizeof text)) > 0 && memmem(text, size, mark, sizeof mark - 1) == nullptr) {
  }
  close(file);
  return size != 0;
}

struct Request {
  std::size_t bytes = 0;
  int output = -1;
};

Request receive_request(char* arguments) {
  iovec part{arguments, longest_fork_request};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t bytes = recvmsg(fork_channel, &message, 0);
  const cmsghdr* passed = CMSG_FIRSTHDR(&message);
  if (bytes <= 0 || passed == nullptr || (message.msg_flags & MSG_TRUNC) != 0) give_up();
  Request request{static_cast<std::size_t>(bytes)};
  std::memcpy(&request.output, CMSG_DATA(passed), sizeof request.output);
  return request;
}

template <class Reply>
void reply(const Reply& value) {
  if (send(fork_channel, &value, sizeof value, MSG_NOSIGNAL) != sizeof value) give_up();
}

SupervisorEnded wait_for(pid_t fork) {
  SupervisorEnded ended{.by_itself = 1};
  for (pid_t child = 0; child != fork;) {
    child = wait(&ended.wait_status);
    if (child < 0) give_up();
  }
  pid_t other = 0;
  while ((other = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  ended.leaked = other == 0 ? 1 : 0;
  return ended;
}

/// Start-up may have set handlers, which are the forks' and not the server's.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask_);
    const struct sigaction by_default{};
    sigaction(SIGCHLD, &by_default, &on_child_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  ~HeldSignals() {
    sigaction(SIGCHLD, &on_child_, nullptr);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_{};
  struct sigaction on_child_{};
};

}  // namespace

void serve_forks(int count, char** arguments) {
  const HeldSignals held;
  Appearance appearance;
  char folder[PATH_MAX];
  if (getcwd(folder, sizeof folder) == nullptr || !appearance.show_as_server()) give_up();
  const std::uint64_t stamp = stamp_of_files(folder);
  if (maps_a_removed_file()) give_up();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  reply('\0');

  Request request;
  for (;;) {
    request = receive_request(appearance.arguments());
    if (stamp_of_files(folder) != stamp) give_up();
    // Not `fork`, which would run the handlers that start-up has registered.
    const pid_t fork = _Fork();
    if (fork == 0) break;
    if (fork < 0) give_up();
    close(request.output);
    reply(wait_for(fork));
  }

  // The fork says so itself, or it could run a test that Muster takes for unstarted.
  reply(SupervisorStarted{.id = getpid()});
  dup2(request.output, STDOUT_FILENO);
  dup2(request.output, STDERR_FILENO);
  close(request.output);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  appearance.show_as_fork(request.bytes);
  char* argument = appearance.arguments();
  for (int index = 0; index < count; ++index, argument += std::strlen(argument) + 1) arguments[index] = argument;
}

}  // namespace muster::platform
