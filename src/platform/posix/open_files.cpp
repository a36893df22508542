#include "platform/posix/open_files.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "platform/io.h"
#include "platform/mishaps.h"
#include "platform/system.h"

namespace muster::platform {
namespace {

rlimit current_file_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

const rlimit& original_file_limit() {
  static const rlimit original = current_file_limit();
  return original;
}

}  // namespace

void raise_open_file_limit() {
  const rlimit raised{original_file_limit().rlim_max, original_file_limit().rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
}

void restore_open_file_limit(pid_t id) { prlimit(id, RLIMIT_NOFILE, &original_file_limit(), nullptr); }

std::uint64_t open_file_limit() { return current_file_limit().rlim_cur; }

bool is_short_of_descriptors() {
  // Whatever failed has since closed the few that it had got.
  std::array<Handle, 6> spare;
  for (Handle& handle : spare) handle = Handle(eventfd(0, EFD_CLOEXEC));
  return std::ranges::any_of(spare, [](const Handle& handle) { return !handle; });
}

}  // namespace muster::platform
