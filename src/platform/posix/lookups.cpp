#include "platform/lookups.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace muster::platform {
namespace {

/// From Linux 5.12 a path can be resolved from the cache alone. That fails with ENOENT only if an earlier search has
/// left word that the name is missing, and otherwise with EAGAIN, and it leaves no word itself.
bool is_cached_as_missing(const fs::path& path) {
  constexpr long openat2_call = 437;
  constexpr std::uint64_t resolve_cached = 0x20;
  const std::array<std::uint64_t, 3> how{O_PATH | O_NOFOLLOW | O_CLOEXEC, 0, resolve_cached};
  const Handle found(static_cast<int>(syscall(openat2_call, AT_FDCWD, path.c_str(), how.data(), sizeof how)));
  return !found && errno == ENOENT;
}

}  // namespace

bool was_sought_in_vain(const fs::path& path) {
  constexpr int tries = 2;  // A mount anywhere on the machine spoils one.
  for (int tried = 0; tried < tries; ++tried) {
    if (is_cached_as_missing(path)) return access(path.parent_path().c_str(), F_OK) == 0;
  }
  return false;
}

bool forget_search_for(const fs::path& path) {
  if (!was_sought_in_vain(path)) return true;
  // Removing a name leaves word that it is missing. Renaming it takes its entry along.
  const std::string aside = (path.parent_path() / ".muster-aside").string();
  if (mkdir(path.c_str(), 0700) != 0) return false;
  const bool moved = rename(path.c_str(), aside.c_str()) == 0;
  rmdir(moved ? aside.c_str() : path.c_str());
  return !was_sought_in_vain(path);
}

CreationWatch::CreationWatch(const std::vector<fs::path>& paths)
    : unmade_(paths.begin(), paths.end()),
      events_(paths.empty() ? no_handle : inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      is_whole_(true) {
  for (const fs::path& path : paths) {
    const int watch =
        inotify_add_watch(events_.get(), path.parent_path().c_str(), IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF);
    folders_[watch] = path.parent_path();
    is_whole_ &= watch >= 0;
  }
}

const std::set<fs::path>& CreationWatch::unmade() {
  std::array<char, 8192> buffer{};
  for (ssize_t size = 0; events_ && (size = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size; at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      const fs::path& folder = folders_[event.wd];
      if (event.len > 0) unmade_.erase(folder / (at + sizeof event));
      // At the desk they would have gone with their folder.
      if ((event.mask & IN_DELETE_SELF) != 0)
        std::erase_if(unmade_, [&](const fs::path& path) { return path.parent_path() == folder; });
    }
  }
  return unmade_;
}

}  // namespace muster::platform
