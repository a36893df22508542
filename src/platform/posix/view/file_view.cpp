#include "platform/file_view.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "platform/files.h"
#include "platform/posix/errors.h"
#include "platform/posix/handle_passing.h"

namespace muster::platform {
namespace {

struct Mount {
  std::string source;
  std::string target;
  unsigned long flags = MS_BIND | MS_REC;
};

/// Makes `place` what `source` can be mounted on, or a copy of it if it is a link.
void add_stand_in(const fs::path& source, const fs::path& place, std::vector<Mount>& mounts) {
  const std::optional<FileStamp> stamp = stamp_of(source.string());
  if (!stamp) return;
  if (stamp->kind == FileKind::link) return fs::copy_symlink(source, place);
  if (stamp->kind == FileKind::folder) {
    fs::create_directory(place);
  } else {
    write_file(place, "");
  }
  mounts.push_back({source, place});
}

/// Covers `folder` with a twin that has all its entries, and the grafts besides.
void add_twin(const fs::path& folder, const std::vector<FileView::Graft>& grafts, const fs::path& twin,
              std::vector<Mount>& mounts) {
  fs::create_directories(twin);
  mounts.push_back({twin, twin, MS_BIND});
  mounts.push_back({"", twin, MS_UNBINDABLE});  // One of the entries may hold it.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    add_stand_in(entry.path(), twin / entry.path().filename(), mounts);
  for (const FileView::Graft& graft : grafts) add_stand_in(graft.source, twin / graft.target.filename(), mounts);
  fs::permissions(twin, fs::perms::owner_write | fs::perms::group_write, fs::perm_options::remove);
  mounts.push_back({"", twin, MS_PRIVATE});
  mounts.push_back({twin, folder, MS_MOVE});
}

std::vector<Mount> mounts_for(const std::vector<FileView::Graft>& grafts, const fs::path& scratch) {
  // What the machine mounts later is seen inside, and nothing that is mounted inside is seen by the machine.
  std::vector<Mount> mounts{{"", "/", MS_SLAVE | MS_REC}};
  std::map<fs::path, std::vector<FileView::Graft>, std::greater<>> lacking;  // Inner folders first.
  for (const FileView::Graft& graft : grafts) {
    if (fs::exists(graft.target)) {
      mounts.push_back({graft.source, graft.target});
    } else {
      lacking[fs::canonical(graft.target.parent_path())].push_back(graft);
    }
  }
  for (const auto& [folder, added] : lacking) add_twin(folder, added, scratch / std::to_string(mounts.size()), mounts);
  return mounts;
}

bool write_setting(const char* path, std::string_view text) {
  const Handle file(open(path, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), text.data(), text.size()) > 0;
}

bool leave_namespace(std::string_view user_map, std::string_view group_map) {
  if (unshare(CLONE_NEWNS) == 0) return true;
  // Root stays out of a user namespace, in which it could not change user.
  return geteuid() != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/setgroups", "deny") &&
         write_setting("/proc/self/uid_map", user_map) && write_setting("/proc/self/gid_map", group_map);
}

/// Entering a namespace would take a process out of its chroot.
bool keeps_its_root(int view) {
  struct stat before{};
  struct stat after{};
  return stat("/", &before) == 0 && setns(view, CLONE_NEWNS) == 0 && stat("/", &after) == 0 &&
         before.st_dev == after.st_dev && before.st_ino == after.st_ino;
}

/// Runs in the child of a program with threads, so it must not allocate.
void build_namespace(const std::vector<Mount>& mounts, std::string_view user_map, std::string_view group_map,
                     int parent) {
  if (!leave_namespace(user_map, group_map)) return;
  const Handle view(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  const auto succeeds = [](const Mount& step) {
    return mount(step.source.c_str(), step.target.c_str(), nullptr, step.flags, nullptr) == 0;
  };
  if (view && keeps_its_root(view.get()) && std::ranges::all_of(mounts, succeeds))
    send_with_handles(parent, '\0', view.get());
}

/// A namespace lasts as long as a handle to it, so the process that builds it need not stay.
Handle open_new_namespace(const std::vector<Mount>& mounts) {
  const std::string user_map = fmt::format("{0} {0} 1", geteuid());
  const std::string group_map = fmt::format("{0} {0} 1", getegid());
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) fail("create a socket");
  const Handle ours(ends[0]);
  const Handle theirs(ends[1]);
  const pid_t builder = fork();
  if (builder < 0) fail("start a process");
  if (builder == 0) {
    build_namespace(mounts, user_map, group_map, theirs.get());
    _exit(EXIT_SUCCESS);
  }
  uninterrupted([&] { return waitpid(builder, nullptr, 0); });
  char unused = 0;
  std::array<Handle, 2> handles;
  receive_with_handles(ours.get(), unused, handles);
  return std::move(handles[0]);
}

}  // namespace

std::optional<FileView> FileView::make(const std::vector<Graft>& grafts, const fs::path& scratch) {
  Handle handle = open_new_namespace(mounts_for(grafts, scratch));
  if (!handle) return std::nullopt;
  return FileView(std::move(handle));
}

bool FileView::is_possible() {
  static const bool possible = make({}, {}).has_value();
  return possible;
}

bool FileView::allows_changing_user() { return geteuid() == 0; }

bool can_write_to(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

}  // namespace muster::platform
