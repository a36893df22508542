#include "platform/posix/tracing/calls.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/ipc.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "platform/posix/tracing/filter.h"
#include "platform/posix/tracing/waiting_call.h"

namespace muster::platform {
namespace {

constexpr int here = WaitingCall::from_current_folder;

// Newer than some of the headers that this is built with. Every architecture numbers them alike.
constexpr int call_fchmodat2 = 452;
constexpr int call_getxattrat = 464;
constexpr int call_listxattrat = 465;
constexpr int call_file_getattr = 468;

/// `Folder` and `Path` are the indexes of those arguments.
template <Act Kind, int Folder, int Path>
void on_target(const WaitingCall& call) {
  call.report_path(Folder, Path, {Kind});
}

template <Act Kind, int Folder, int Path>
void on_name(const WaitingCall& call) {
  call.report_path(Folder, Path, {.act = Kind, .follows_link = false});
}

template <int Flags>
void examine_at(const WaitingCall& call) {
  call.report_path(0, 1, {.follows_link = (call.argument(Flags) & AT_SYMLINK_NOFOLLOW) == 0});
}

void report_opening(const WaitingCall& call, int folder, int path, std::uint64_t flags) {
  Access access{.act = Act::read, .follows_link = (flags & O_NOFOLLOW) == 0, .may_create = (flags & O_CREAT) != 0};
  if ((flags & (O_PATH | O_DIRECTORY)) != 0) {
    access.act = Act::examine;
  } else if (access.may_create && (flags & O_EXCL) != 0) {
    access.act = Act::create;
  } else if (access.may_create && (flags & O_TRUNC) != 0) {
    access.act = Act::overwrite;
  } else if (access.may_create && (flags & O_ACCMODE) == O_WRONLY) {
    access.act = Act::append;
  }
  call.report_path(folder, path, std::move(access));
}

template <int Folder, int Path>
void on_opening(const WaitingCall& call) {
  report_opening(call, Folder, Path, call.argument(Path + 1));
}

void on_opening_by_struct(const WaitingCall& call) {
  struct {
    std::uint64_t flags;
    std::uint64_t mode;
    std::uint64_t resolve;
  } how{};
  constexpr std::uint64_t resolves_in_root = 0x10;
  if (!call.read(call.argument(2), &how, sizeof how)) return;
  if ((how.resolve & resolves_in_root) != 0) return call.report({Act::escape, "changes its view of the files"});
  report_opening(call, 0, 1, how.flags);
}

template <int FromFolder, int From, int ToFolder, int To>
void on_renaming(const WaitingCall& call) {
  on_name<Act::read, FromFolder, From>(call);
  on_name<Act::remove, FromFolder, From>(call);
  on_name<Act::overwrite, ToFolder, To>(call);
}

void on_renaming_with_flags(const WaitingCall& call) {
  if (call.argument(4) != 0) on_name<Act::read, 2, 3>(call);
  on_renaming<0, 1, 2, 3>(call);
}

template <int FromFolder, int From, int ToFolder, int To>
void on_linking(const WaitingCall& call) {
  on_target<Act::read, FromFolder, From>(call);
  on_name<Act::create, ToFolder, To>(call);
}

template <Act Kind>
void on_handle(const WaitingCall& call) {
  call.report_handle(0, Kind);
}

template <int Address>
void on_address(const WaitingCall& call) {
  call.report_peer(call.argument(Address), static_cast<socklen_t>(call.argument(Address + 1)));
}

void report_message(const WaitingCall& call, std::uint64_t address) {
  msghdr message{};
  if (call.read(address, &message, sizeof message))
    call.report_peer(reinterpret_cast<std::uint64_t>(message.msg_name), message.msg_namelen);
}

void on_messages(const WaitingCall& call) {
  const unsigned count = std::min<unsigned>(call.argument(2), UIO_MAXIOV);
  for (unsigned index = 0; index < count; ++index) report_message(call, call.argument(1) + (index * sizeof(mmsghdr)));
}

void on_new_view(const WaitingCall& call) { call.report({Act::escape, "changes its view of the files"}); }

void on_shared_memory(const WaitingCall& call) {
  if (static_cast<key_t>(call.argument(0)) != IPC_PRIVATE) call.report({Act::escape, "uses System V's shared objects"});
}

void on_seccomp(const WaitingCall& call) {
  if (call.argument(0) == SECCOMP_SET_MODE_FILTER && (call.argument(1) & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0)
    call.report({Act::hindered, "watches system calls itself"});
}

/// Node.js makes a ring of this size only to batch its calls of epoll_ctl. The one for files has a polling thread.
void on_new_ring(const WaitingCall& call) {
  constexpr std::uint32_t entries_for_epoll = 256;
  io_uring_params parameters{};
  const bool is_for_epoll = static_cast<std::uint32_t>(call.argument(0)) == entries_for_epoll &&
                            call.read(call.argument(1), &parameters, sizeof parameters) &&
                            (parameters.flags & IORING_SETUP_SQPOLL) == 0 && call.program().ends_with("/node");
  if (!is_for_epoll) call.report({Act::escape, "uses io_uring"});
}

constexpr auto call_table = std::to_array<WatchedCall>({
    {SYS_newfstatat, examine_at<3>},
    {SYS_openat, on_opening<0, 1>},
    {SYS_statx, examine_at<2>},
    {SYS_getdents64, on_handle<Act::list>},
    {SYS_faccessat, on_target<Act::examine, 0, 1>},
    {SYS_faccessat2, examine_at<3>},
    {SYS_readlinkat, on_name<Act::examine, 0, 1>},
    {SYS_openat2, on_opening_by_struct},
    {SYS_execve, on_target<Act::execute, here, 0>},
    {SYS_execveat, on_target<Act::execute, 0, 1>},
    {SYS_chdir, on_target<Act::examine, here, 0>},
    {SYS_statfs, on_target<Act::examine, here, 0>},
    {SYS_truncate, on_target<Act::read, here, 0>},
    {SYS_getxattr, on_target<Act::examine, here, 0>},
    {SYS_lgetxattr, on_name<Act::examine, here, 0>},
    {SYS_listxattr, on_target<Act::examine, here, 0>},
    {SYS_llistxattr, on_name<Act::examine, here, 0>},
    {call_getxattrat, examine_at<2>},
    {call_listxattrat, examine_at<2>},
    {call_file_getattr, examine_at<4>},
    {SYS_inotify_add_watch, on_target<Act::examine, here, 1>},
    {SYS_fchmodat, on_target<Act::examine, 0, 1>},
    {call_fchmodat2, examine_at<3>},
    {SYS_fchownat, examine_at<4>},
    {SYS_utimensat, examine_at<3>},
    {SYS_flock, on_handle<Act::lock>},
    {SYS_mkdirat, on_name<Act::create, 0, 1>},
    {SYS_mknodat, on_name<Act::create, 0, 1>},
    {SYS_symlinkat, on_name<Act::create, 1, 2>},
    {SYS_linkat, on_linking<0, 1, 2, 3>},
    {SYS_unlinkat, on_name<Act::remove, 0, 1>},
    {SYS_renameat, on_renaming<0, 1, 2, 3>},
    {SYS_renameat2, on_renaming_with_flags},
    {SYS_bind, [](const WaitingCall& call) { call.report_binding(); }},
    {SYS_listen, on_handle<Act::own_socket>},
    {SYS_connect, on_address<1>},
    {SYS_sendto, on_address<4>},
    {SYS_sendmsg, [](const WaitingCall& call) { report_message(call, call.argument(1)); }},
    {SYS_sendmmsg, on_messages},
    {SYS_io_uring_setup, on_new_ring},
    {SYS_shmget, on_shared_memory},
    {SYS_msgget, on_shared_memory},
    {SYS_chroot, on_new_view},
    {SYS_pivot_root, on_new_view},
    {SYS_mount, on_new_view},
    {SYS_move_mount, on_new_view},
    {SYS_setns, on_new_view},
    {SYS_open_by_handle_at, on_new_view},
    {SYS_seccomp, on_seccomp},
#ifdef SYS_open  // Newer architectures have only the calls above.
    {SYS_open, on_opening<here, 0>},
    {SYS_creat, on_target<Act::overwrite, here, 0>},
    {SYS_stat, on_target<Act::examine, here, 0>},
    {SYS_lstat, on_name<Act::examine, here, 0>},
    {SYS_access, on_target<Act::examine, here, 0>},
    {SYS_readlink, on_name<Act::examine, here, 0>},
    {SYS_getdents, on_handle<Act::list>},
    {SYS_chmod, on_target<Act::examine, here, 0>},
    {SYS_chown, on_target<Act::examine, here, 0>},
    {SYS_lchown, on_name<Act::examine, here, 0>},
    {SYS_utime, on_target<Act::examine, here, 0>},
    {SYS_utimes, on_target<Act::examine, here, 0>},
    {SYS_mkdir, on_name<Act::create, here, 0>},
    {SYS_mknod, on_name<Act::create, here, 0>},
    {SYS_symlink, on_name<Act::create, here, 1>},
    {SYS_link, on_linking<here, 0, here, 1>},
    {SYS_unlink, on_name<Act::remove, here, 0>},
    {SYS_rmdir, on_name<Act::remove, here, 0>},
    {SYS_rename, on_renaming<here, 0, here, 1>},
#endif
});

}  // namespace

std::span<const WatchedCall> watched_calls() { return call_table; }

void interpret(const seccomp_notif& notification, const std::function<void(const Access&)>& see) {
  const WaitingCall call(notification, see);
  if (!is_native_call(notification.data.arch, notification.data.nr))
    return call.report({Act::escape, "runs a program for another architecture"});
  const auto* const watched = std::ranges::find(call_table, notification.data.nr, &WatchedCall::number);
  if (watched != call_table.end()) watched->interpret(call);
}

}  // namespace muster::platform
