// The mark is the soft limit on file locks, which Linux has not enforced since 2.4. Unlike a variable, a process group
// or a session, a daemon keeps it however it detaches itself; and unlike a process id, no stranger comes by it.

#include "platform/posix/orphans.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <memory>
#include <random>
#include <thread>

#include "platform/upkeep.h"

namespace muster::platform {
namespace {

// From the low end: the supervisor's id, a random number, the namespace in which that id holds, and one set bit.
constexpr unsigned bits_of_id = 22;
constexpr unsigned bits_of_chance = 20;
constexpr unsigned bits_of_namespace = 20;
constexpr unsigned namespace_shift = bits_of_id + bits_of_chance;

// A process that is killed may have forked meanwhile, and takes a moment to let go of its ports and files.
constexpr Seconds longest_hunt_s = 2;
constexpr std::chrono::milliseconds between_hunts{5};

constexpr rlim_t low_bits(rlim_t value, unsigned count) { return value & ((rlim_t{1} << count) - 1); }

rlim_t namespace_tag() {
  struct stat status{};
  stat("/proc/self/ns/pid", &status);
  return (rlim_t{1} << bits_of_namespace) | low_bits(status.st_ino, bits_of_namespace);
}

std::optional<rlim_t> mark_of(pid_t id) {
  rlimit limit{};
  return prlimit(id, RLIMIT_LOCKS, nullptr, &limit) == 0 ? std::optional(limit.rlim_cur) : std::nullopt;
}

/// Stands for one process, even after its id has gone to another.
Handle pin(pid_t id) { return Handle(static_cast<int>(syscall(SYS_pidfd_open, id, 0))); }

bool has_exited(const Handle& pinned) { return wait_for_any({pinned.get()}, 0); }

bool has_lost_its_supervisor(rlim_t mark) {
  const auto supervisor = static_cast<pid_t>(low_bits(mark, bits_of_id));
  const std::optional<rlim_t> its_mark = mark_of(supervisor);
  if (!its_mark) return errno == ESRCH;
  return *its_mark != mark || has_exited(pin(supervisor));
}

/// False if it had gone already, or is not ours to kill.
bool kill_marked(pid_t id, rlim_t mark) {
  const Handle pinned = pin(id);
  const bool cannot_pin = !pinned && errno != ESRCH;  // Before Linux 5.3, and in some sandboxes.
  if (mark_of(id) != mark || has_exited(pinned)) return false;
  if (cannot_pin) ::kill(id, SIGKILL);
  return pinned && syscall(SYS_pidfd_send_signal, pinned.get(), SIGKILL, nullptr, 0) == 0;
}

bool kill_some_orphans() {
  const std::unique_ptr<DIR, int (*)(DIR*)> processes(opendir("/proc"), closedir);
  if (!processes) return false;
  const rlim_t tag = namespace_tag();
  const std::optional<rlim_t> own_mark = mark_of(0);
  bool killed = false;
  while (const dirent* entry = readdir(processes.get())) {
    pid_t id = 0;
    std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), id);
    const std::optional<rlim_t> mark = id > 0 ? mark_of(id) : std::nullopt;
    if (!mark || *mark >> namespace_shift != tag || mark == own_mark) continue;
    if (has_lost_its_supervisor(*mark)) killed |= kill_marked(id, *mark);
  }
  return killed;
}

}  // namespace

void mark_descendants() {
  rlimit limit{};
  if (getrlimit(RLIMIT_LOCKS, &limit) != 0) return;
  const rlim_t chance = low_bits(std::random_device()(), bits_of_chance);
  limit.rlim_cur = (namespace_tag() << namespace_shift) | (chance << bits_of_id) | static_cast<rlim_t>(getpid());
  setrlimit(RLIMIT_LOCKS, &limit);
}

void kill_orphans() {
  const Seconds give_up_at = steady_now() + longest_hunt_s;
  while (kill_some_orphans() && steady_now() < give_up_at) std::this_thread::sleep_for(between_hunts);
}

}  // namespace muster::platform
