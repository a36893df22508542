#include <fmt/format.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <thread>

#include "platform/posix/handle_passing.h"
#include "platform/posix/tracing/calls.h"
#include "platform/posix/tracing/filter.h"
#include "platform/tracing.h"

namespace muster::platform {
namespace {

// From Linux 6.6 the tracer and the caller can take turns on one processor, which is several times as quick.
constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, std::uint64_t);
constexpr std::uint64_t wake_up_in_turn = 1;

struct TracedTree {
  Handle listener;
  std::optional<std::uint64_t> next_call;  ///< The kernel numbers a filter's calls in order.
};

/// Only from 5.8 does a listener say when its last process has gone.
bool is_kernel_new_enough() {
  utsname system{};
  uname(&system);
  const Strings parts = split(system.release, '.');
  return parts.size() > 1 && std::pair(std::stoi(parts[0]), std::stoi(parts[1])) >= std::pair(5, 8);
}

std::string try_tracing() {
  if (!is_kernel_new_enough()) return "seeing what a test reads takes Linux 5.8 or later";
  int error = 0;
  // The filter is the thread's alone, and goes with it.
  std::thread([&] { error = Handle(install_filter()) ? 0 : errno; }).join();
  if (error == EBUSY) return "another program is already watching Muster's system calls";
  return error == 0 ? "" : "this system refuses a seccomp filter: " + std::generic_category().message(error);
}

}  // namespace

struct Tracer::Parts {
  void serve() {
    for (std::vector<pollfd> watched;;) {
      watched.assign({{stop.handle(), POLLIN, 0}, {intake.get(), POLLIN, 0}});
      for (const TracedTree& tree : trees) watched.push_back({tree.listener.get(), POLLIN, 0});
      uninterrupted([&] { return poll(watched.data(), watched.size(), -1); });
      if (watched[0].revents != 0) return;
      for (std::size_t index = trees.size(); index-- > 0;) {
        const int events = watched[index + 2].revents;
        if ((events & POLLIN) != 0) {
          answer(trees[index]);
        } else if ((events & POLLHUP) != 0) {
          const std::scoped_lock lock(mutex);
          trees.erase(trees.begin() + static_cast<std::ptrdiff_t>(index));
        }
      }
      if (watched[1].revents != 0) admit();
    }
  }

  void admit() {
    std::array<Handle, 2> handles;
    if (char unused = 0; !receive_with_handles(intake.get(), unused, handles) || !handles[0]) return;
    ioctl(handles[0].get(), set_listener_flags, wake_up_in_turn);
    const std::scoped_lock lock(mutex);
    trees.push_back({std::move(handles[0])});
  }

  void answer(TracedTree& tree) const {
    seccomp_notif call{};
    if (ioctl(tree.listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
    if (std::exchange(tree.next_call, call.id + 1).value_or(call.id) != call.id) see({Act::interrupted});
    interpret(call, see);
    seccomp_notif_resp reply{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (ioctl(tree.listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &reply) != 0) see({Act::interrupted});
  }

  std::function<void(const Access&)> see;
  Handle intake;
  Handle entrance;
  Flag stop;
  std::mutex mutex;  ///< Held to change `trees`, and by other threads to read it.
  std::vector<TracedTree> trees;
  std::thread thread;
};

Tracer::Tracer(std::function<void(const Access&)> see) : parts_(std::make_unique<Parts>()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("start a tracer");
  parts_->intake = Handle(ends[0]);
  parts_->entrance = Handle(ends[1]);
  parts_->see = std::move(see);
  parts_->thread = std::thread([parts = parts_.get()] { parts->serve(); });
}

Tracer::~Tracer() {
  parts_->stop.raise();
  parts_->thread.join();
}

NativeHandle Tracer::handle() const { return parts_->entrance.get(); }

bool Tracer::has_processes() const {
  const std::scoped_lock lock(parts_->mutex);
  return std::ranges::any_of(parts_->trees, [](const TracedTree& tree) {
    pollfd watched{tree.listener.get(), 0, 0};
    poll(&watched, 1, 0);
    return (watched.revents & POLLHUP) == 0;
  });
}

std::string why_tracing_is_impossible() {
  static const std::string reason = try_tracing();
  return reason;
}

}  // namespace muster::platform
