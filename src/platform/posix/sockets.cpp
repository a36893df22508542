#include "platform/sockets.h"

#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "platform/posix/errors.h"

namespace muster::platform {
namespace {

// IP_LOCAL_PORT_RANGE, of Linux 6.3, which older headers lack.
constexpr int local_port_range_option = 51;

bool set_option(const Handle& socket, int level, int name, std::uint32_t value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

bool bind_to(const Handle& socket, std::uint32_t ipv4) {
  // The port is chosen on connecting, so that each source address has a whole range for each server.
  set_option(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(ipv4)}};
  return bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Transfer outcome_of(ssize_t count) {
  if (count >= 0) return {.bytes = static_cast<std::size_t>(count)};
  return {.error = errno == EAGAIN ? 0 : errno};
}

}  // namespace

std::vector<SocketAddress> resolve(const std::string& host, std::uint16_t port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) return {};
  std::vector<SocketAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      if (entry->ai_family != family) continue;
      addresses.push_back({.size = entry->ai_addrlen});
      std::memcpy(addresses.back().bytes.data(), entry->ai_addr, entry->ai_addrlen);
    }
  }
  freeaddrinfo(found);
  return addresses;
}

Shortage shortage_behind(int error) {
  if (error == EADDRNOTAVAIL || error == EADDRINUSE) return Shortage::ports;
  if (error == EMFILE || error == ENFILE || error == ENOSPC) return Shortage::files;
  return error == ENOMEM || error == ENOBUFS ? Shortage::memory : Shortage::none;
}

std::string describe_socket_error(int error) { return std::generic_category().message(error); }

int Socket::connect(const SocketAddress& address, const SocketSource& source) {
  const auto* target = reinterpret_cast<const sockaddr*>(address.bytes.data());
  if (source.ipv4 != 0 && target->sa_family != AF_INET) return EAFNOSUPPORT;
  close();
  const int opened = socket(target->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (opened < 0) return errno;
  handle_ = Handle(opened);
  set_option(handle_, IPPROTO_TCP, TCP_NODELAY, 1);
  const std::uint32_t ports = std::uint32_t{source.last_port} << 16U | source.first_port;
  if (ports != 0 && !set_option(handle_, IPPROTO_IP, local_port_range_option, ports)) return errno;
  if (source.ipv4 != 0 && !bind_to(handle_, source.ipv4)) return errno;
  return ::connect(handle(), target, address.size) == 0 || errno == EINPROGRESS ? 0 : errno;
}

std::size_t Socket::unacknowledged_bytes() const {
  int bytes = 0;
  return ioctl(handle(), SIOCOUTQ, &bytes) == 0 ? bytes : 0;
}

int Socket::take_error() const {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(handle(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

// The C library's send and recv are cancellation points, which costs each call two atomic operations.
Transfer Socket::send(std::string_view bytes) {
  return outcome_of(syscall(SYS_sendto, handle(), bytes.data(), bytes.size(), MSG_NOSIGNAL, nullptr, 0));
}

Transfer Socket::receive(std::span<char> into) {
  const ssize_t count = syscall(SYS_recvfrom, handle(), into.data(), into.size(), 0, nullptr, nullptr);
  return count == 0 ? Transfer{.ended = true} : outcome_of(count);
}

Poller::Poller() : handle_(epoll_create1(EPOLL_CLOEXEC)) {
  epoll_event event{.events = EPOLLIN | EPOLLET};
  if (!handle_ || epoll_ctl(handle_.get(), EPOLL_CTL_ADD, woken_.handle(), &event) != 0) fail("create an event loop");
}

int Poller::watch(const Socket& socket, void* owner) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = owner}};
  return epoll_ctl(handle_.get(), EPOLL_CTL_ADD, socket.handle(), &event) == 0 ? 0 : errno;
}

void Poller::wait(Seconds at_most, std::vector<Readiness>& ready) {
  std::array<epoll_event, most_at_once> events;
  at_most = std::clamp(at_most, 0.0, 3600.0);
  const timespec limit{static_cast<time_t>(at_most), static_cast<long>(std::fmod(at_most, 1) * 1e9)};
  int count = epoll_pwait2(handle_.get(), events.data(), events.size(), &limit, nullptr);
  // Before Linux 5.11 a wait is in whole milliseconds.
  if (count < 0 && errno != EINTR) {
    count = epoll_wait(handle_.get(), events.data(), events.size(), static_cast<int>(std::ceil(at_most * 1000)));
  }
  ready.clear();
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    const bool closing = (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    ready.push_back(
        {event.data.ptr, closing || (event.events & EPOLLIN) != 0, (event.events & EPOLLOUT) != 0, closing});
  }
}

bool is_own_address(std::uint32_t ipv4) {
  return bind_to(Handle(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), ipv4);
}

}  // namespace muster::platform
