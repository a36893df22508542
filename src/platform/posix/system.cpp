#include "platform/system.h"

#include <malloc.h>
#include <pwd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "platform/mishaps.h"
#include "platform/posix/errors.h"
#include "platform/posix/open_files.h"

namespace muster::platform {
namespace {

struct Interrupts {
  std::mutex mutex;
  std::function<void()> handler;
};

Interrupts& interrupts() {
  static auto* const never_destroyed = new Interrupts;  // Its thread runs until the process ends.
  return *never_destroyed;
}

/// A thread that cannot go on for want of memory, threads or descriptors ends the program with a message, not a crash.
void explain_fatal_shortages() {
  static const std::terminate_handler otherwise = std::set_terminate([] {
    try {
      if (std::current_exception()) std::rethrow_exception(std::current_exception());
    } catch (const std::exception& error) {
      if (is_shortage(error)) {
        static_cast<void>(
            std::fprintf(stderr, "error: Muster ran out of memory, processes or open files: %s\n", error.what()));
        _exit(static_cast<int>(ExitCode::incomplete));
      }
    }
    otherwise();
  });
}

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

StringMap environment() {
  StringMap variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string host_name() { return system_names().nodename; }

int process_id() { return getpid(); }

std::string user_name() {
  if (const std::optional<std::string> name = variable("USER")) return *name;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  getpwuid_r(geteuid(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

std::string os_name() { return lower(system_names().sysname); }

std::string architecture() { return system_names().machine; }

unsigned usable_cpus() {
  cpu_set_t usable;
  if (sched_getaffinity(0, sizeof usable, &usable) != 0) return std::max(1U, std::thread::hardware_concurrency());
  return static_cast<unsigned>(CPU_COUNT(&usable));
}

std::uint64_t process_limit() {
  rlimit own{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NPROC, &own);
  std::uint64_t least = own.rlim_cur;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const fs::path top = contains(line, ":pids:") ? "/sys/fs/cgroup/pids" : "/sys/fs/cgroup";
    for (fs::path group = line.substr(line.rfind(':') + 1);; group = group.parent_path()) {
      if (std::uint64_t most = 0; std::ifstream(top / group.relative_path() / "pids.max") >> most)
        least = std::min(least, most);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

std::uint64_t memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

fs::path muster_home() {
  if (const auto home = variable("MUSTER_HOME")) return fs::absolute(*home);
  if (const auto state = variable("XDG_STATE_HOME")) return fs::path(*state) / "muster";
  if (const auto home = variable("HOME")) return fs::path(*home) / ".local/state/muster";
  throw InputError("there is no home folder for Muster's history", "set MUSTER_HOME");
}

std::optional<unsigned> terminal_width(std::FILE* stream) {
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : 80;
}

void prepare_process() {
  explain_fatal_shortages();
  raise_open_file_limit();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t handled;
  sigemptyset(&handled);
  for (const int signal : {SIGINT, SIGTERM}) {
    // A shell starts background jobs with SIGINT ignored, which would hide it from sigwait.
    static_cast<void>(std::signal(signal, SIG_DFL));
    sigaddset(&handled, signal);
  }
  // A closed terminal ends a run in good order too, unless `nohup` asked for it to go on.
  struct sigaction on_hang_up{};
  if (sigaction(SIGHUP, nullptr, &on_hang_up) == 0 && on_hang_up.sa_handler != SIG_IGN) sigaddset(&handled, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &handled, nullptr);
  std::thread([handled] {
    for (int signal = 0; sigwait(&handled, &signal) == 0;) {
      if (signal != SIGINT) record_mishap(Mishap::termination, "it was told to end");
      const std::scoped_lock lock(interrupts().mutex);
      if (!interrupts().handler) _exit(static_cast<int>(ExitCode::cancelled));
      interrupts().handler();
    }
  }).detach();
}

bool is_terminating() {
  sigset_t pending;
  return (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1) || mishap_since(Mishap::termination, 0);
}

void set_interrupt_handler(std::function<void()> handler) {
  const std::scoped_lock lock(interrupts().mutex);
  interrupts().handler = std::move(handler);
}

int run_main(int argc, char** argv, ExitCode (*program)(const Strings&)) {
  return static_cast<int>(program({argv, argv + argc}));
}

void release_free_memory() { malloc_trim(0); }

std::string own_program() { return "/proc/self/exe"; }

void restart_program(const Strings& arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  // Starting by path picks up a program that was upgraded in place.
  const std::string path = replace_all(fs::read_symlink("/proc/self/exe").string(), " (deleted)", "");
  restore_open_file_limit(0);
  closefrom(STDERR_FILENO + 1);
  execv(path.c_str(), pointers.data());
  fail("restart " + path);
}

}  // namespace muster::platform
