#include "platform/posix/supervisor_pool.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "platform/posix/detached.h"
#include "platform/posix/errors.h"
#include "platform/posix/open_files.h"
#include "platform/posix/supervisor.h"
#include "platform/upkeep.h"

namespace muster::platform {
namespace {

constexpr Seconds longest_exit_s = 1;

}  // namespace

Handle SupervisorPool::take(NativeHandle deadman) {
  {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) {
      // An idle supervisor says nothing, so a readable socket means that it was killed.
      const bool is_dead = wait_for_any({idle_.back().get()}, 0);
      if (is_dead) reap();
      Handle supervisor = std::move(idle_.back());
      idle_.pop_back();
      if (!is_dead) return supervisor;
    }
  }
  return start(deadman);
}

void SupervisorPool::give_back(Handle supervisor) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(supervisor));
}

void SupervisorPool::discard(Handle supervisor) {
  pid_t doomed = 0;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, socket] : started_) {
      if (socket == supervisor.get() && ::kill(id, SIGKILL) == 0) doomed = id;
    }
  }
  // Its socket closes a moment before it counts as dead, and only then are its descendants orphans.
  for (const Seconds give_up_at = steady_now() + longest_exit_s; steady_now() < give_up_at;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::scoped_lock lock(mutex_);
    reap();
    if (!started_.contains(doomed)) break;
  }
  kill_orphans();
}

void SupervisorPool::thaw() {
  const std::scoped_lock lock(mutex_);
  reap();
}

void SupervisorPool::dismiss_idle() {
  const std::scoped_lock lock(mutex_);
  for (const Handle& supervisor : idle_) shutdown(supervisor.get(), SHUT_WR);
  const Seconds give_up_at = steady_now() + longest_exit_s;
  for (const Handle& supervisor : idle_) wait_for_any({supervisor.get()}, give_up_at);
  idle_.clear();
  reap();
}

void SupervisorPool::reap() {
  std::erase_if(started_, [this](const auto& entry) {
    int status = 0;
    const pid_t changed = waitpid(entry.first, &status, WNOHANG | WUNTRACED);
    const bool is_stopped = changed > 0 && WIFSTOPPED(status);
    if (is_stopped) ::kill(entry.first, SIGCONT);
    if (changed > 0 && !is_stopped && status != 0) {
      const std::string killed = "a test's supervisor was killed";
      record_mishap(Mishap::outside_kill, killed);
      // What was forked below it may be seen to die before anyone asks the supervisor.
      if (std::ranges::count(idle_, entry.second, &Handle::get) == 0) record_mishap(Mishap::lost_supervisor, killed);
    }
    return changed != 0 && !is_stopped;
  });
}

Handle SupervisorPool::start(NativeHandle deadman) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("start a supervisor");
  Handle ours(ends[0]);
  const Handle theirs(ends[1]);
  const timeval patience{.tv_sec = supervisor_patience_s};
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

  static_assert(supervisor_socket == 3 && supervisor_deadman == 4);
  std::array<char*, 1> no_variables{nullptr};
  pid_t id = 0;
  const int error = start_detached("/proc/self/exe", {"muster", std::string(supervisor_argument)}, no_variables.data(),
                                   {theirs.get(), deadman}, id);
  if (error != 0) fail("start a supervisor", error);
  restore_open_file_limit(id);
  const std::scoped_lock lock(mutex_);
  for (auto& [other, socket] : started_) {
    if (socket == ours.get()) socket = no_handle;  // It was closed, and its number is now this one's.
  }
  started_[id] = ours.get();
  return ours;
}

}  // namespace muster::platform
