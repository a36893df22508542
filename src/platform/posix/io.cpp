#include "platform/io.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "platform/posix/errors.h"

namespace muster::platform {

Handle::~Handle() {
  if (handle_ != no_handle) close(handle_);
}

std::size_t Stream::read(std::string& into) {
  if (!handle_) return 0;
  std::array<char, read_size> buffer;
  const ssize_t count = uninterrupted([&] { return ::read(handle(), buffer.data(), buffer.size()); });
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) handle_ = Handle();
    return 0;
  }
  into.append(buffer.data(), static_cast<std::size_t>(count));
  return static_cast<std::size_t>(count);
}

bool Stream::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] { return send(handle(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
      continue;
    }
    if (errno != EAGAIN) return false;
    pollfd writable{handle(), POLLOUT, 0};
    constexpr int patience_ms = 60'000;  // A frozen reader must not hold its slot for ever.
    if (poll(&writable, 1, patience_ms) == 0) return false;
  }
  return true;
}

Listener::Listener() : handle_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!handle_ || bind(handle(), generic, size) != 0 || listen(handle(), SOMAXCONN) != 0 ||
      getsockname(handle(), generic, &size) != 0) {
    fail("open a loopback port for a test host");
  }
  port_ = ntohs(address.sin_port);
}

std::optional<Stream> Listener::accept() {
  Handle accepted(accept4(handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!accepted && (errno == EMFILE || errno == ENFILE)) fail("accept a test host's connection");
  if (!accepted) return std::nullopt;
  const int on = 1;
  setsockopt(accepted.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return Stream(std::move(accepted));
}

Flag::Flag() : handle_(eventfd(0, EFD_CLOEXEC)) {
  if (!handle_) fail("create an event");
}

void Flag::raise() { eventfd_write(handle(), 1); }

bool wait_for_any(const Handles& handles, Seconds deadline) {
  std::vector<pollfd> watched;
  watched.reserve(handles.size());
  for (const NativeHandle handle : handles) watched.push_back({handle, POLLIN, 0});
  do {
    const int milliseconds = static_cast<int>(std::ceil(std::clamp(deadline - steady_now(), 0.0, 3600.0) * 1000));
    const int ready = poll(watched.data(), watched.size(), milliseconds);
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) fail("wait for a test host");
  } while (steady_now() < deadline);
  return false;
}

}  // namespace muster::platform
