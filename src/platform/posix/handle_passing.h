#pragma once

// Handing open files to another process over a Unix socket. Nothing here allocates, so it is safe after a fork.

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "platform/io.h"
#include "platform/posix/errors.h"

namespace muster::platform {

/// `second` may be `no_handle`.
inline bool send_bytes_with_handles(int socket, iovec part, int first, int second = no_handle, int flags = 0) {
  const std::array handles{first, second};
  const std::size_t bytes = (second == no_handle ? 1 : 2) * sizeof(int);
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof handles)> control{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_SPACE(bytes)};
  cmsghdr* passed = CMSG_FIRSTHDR(&message);
  *passed = {.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(passed), handles.data(), bytes);
  return sendmsg(socket, &message, MSG_NOSIGNAL | flags) == static_cast<ssize_t>(part.iov_len);
}

template <class Header>
bool send_with_handles(int socket, Header header, int first, int second = no_handle, int flags = 0) {
  return send_bytes_with_handles(socket, {&header, sizeof header}, first, second, flags);
}

/// Those of `handles` that were not sent stay empty. False if any that were sent are lost.
template <class Header>
bool receive_with_handles(int socket, Header& header, std::array<Handle, 2>& handles) {
  std::array numbers{no_handle, no_handle};
  iovec part{&header, sizeof header};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof numbers)> control{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (uninterrupted([&] { return recvmsg(socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC); }) != sizeof header)
    return false;
  if (const cmsghdr* passed = CMSG_FIRSTHDR(&message))
    std::memcpy(numbers.data(), CMSG_DATA(passed), passed->cmsg_len - CMSG_LEN(0));
  handles = {Handle(numbers[0]), Handle(numbers[1])};
  return (message.msg_flags & MSG_CTRUNC) == 0;
}

}  // namespace muster::platform
