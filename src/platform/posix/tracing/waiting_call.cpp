#include "platform/posix/tracing/waiting_call.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

namespace muster::platform {
namespace {

constexpr std::size_t smallest_page = 4096;
constexpr std::size_t usual_path = 256;

struct CallersAddress {
  template <class Address>
  Address as() const {
    Address address{};
    std::memcpy(&address, &storage, sizeof address);
    return address;
  }

  /// A path, or an abstract name after "@".
  std::string unix_name() const {
    const auto address = as<sockaddr_un>();
    const std::size_t length = std::min(size, sizeof address) - std::min(size, offsetof(sockaddr_un, sun_path));
    const std::string name(address.sun_path, length);
    return name.starts_with('\0') ? "@" + name.substr(1) : name.substr(0, name.find('\0'));
  }

  sockaddr_storage storage{};
  std::size_t size = 0;
};

Access internet_peer(const CallersAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const auto version_4 = address.as<sockaddr_in>();
  const auto version_6 = address.as<sockaddr_in6>();
  const bool is_version_4 = version_4.sin_family == AF_INET;
  inet_ntop(version_4.sin_family, is_version_4 ? static_cast<const void*>(&version_4.sin_addr) : &version_6.sin6_addr,
            buffer.data(), buffer.size());
  const std::string host = replace_all(buffer.data(), "::ffff:", "");
  const std::uint16_t port = ntohs(version_4.sin_port);
  const bool is_loopback = host.starts_with("127.") || host == "0.0.0.0" || host == "::1" || host == "::";
  return {.act = Act::connect,
          .subject = contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port),
          .loopback_port = is_loopback ? port : std::uint16_t{0}};
}

}  // namespace

bool WaitingCall::read(std::uint64_t address, void* into, std::size_t size) const {
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  const ssize_t got = process_vm_readv(static_cast<pid_t>(notification_.pid), &local, 1, &remote, 1, 0);
  if (got < 0 && errno != EFAULT && errno != ESRCH)
    report({Act::escape, "runs a process that Muster may not look into"});
  return got == static_cast<ssize_t>(size);
}

std::optional<std::string> WaitingCall::text(int index) const {
  std::string found;
  std::array<char, usual_path> part{};
  for (std::uint64_t address = argument(index); address != 0 && found.size() < std::size_t{2} * PATH_MAX;) {
    const std::size_t size = std::min<std::size_t>(part.size(), smallest_page - (address % smallest_page));
    if (!read(address, part.data(), size)) break;
    const std::size_t length = strnlen(part.data(), size);
    found.append(part.data(), length);
    if (length < size) return found;
    address += size;
  }
  return std::nullopt;
}

void WaitingCall::report(Access access) const {
  access.thread = static_cast<int>(notification_.pid);
  see_(access);
}

std::string WaitingCall::link_in_proc(const std::string& name) const {
  std::array<char, PATH_MAX> target;  // NOLINT(*-member-init)
  const ssize_t size = readlink(fmt::format("/proc/{}/{}", notification_.pid, name).c_str(), target.data(), PATH_MAX);
  if (size < 0 && errno != ENOENT && errno != ESRCH)
    report({Act::escape, "runs a process that Muster may not look into"});
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string WaitingCall::handle_name(int index) const {
  const int handle = index == from_current_folder ? AT_FDCWD : static_cast<int>(argument(index));
  return link_in_proc(handle == AT_FDCWD ? "cwd" : "fd/" + std::to_string(handle));
}

/// Empty if it is nothing in the file system.
std::string WaitingCall::absolute(int folder, std::string path) const {
  if (!path.starts_with('/')) path = handle_name(folder) + '/' + path;
  if (path.starts_with("/dev/fd/")) path.replace(0, std::strlen("/dev"), "/proc/self");
  constexpr std::string_view own = "/proc/self/";
  for (const std::string_view link : {"/proc/self/fd/", "/proc/self/cwd", "/proc/self/root"}) {
    if (!path.starts_with(link)) continue;
    const std::size_t end = std::min(path.find('/', link.size()), path.size());
    path = link_in_proc(path.substr(own.size(), end - own.size())) + path.substr(end);
  }
  return path.starts_with('/') ? path : "";
}

void WaitingCall::report_path(int folder, int path, Access access) const {
  std::optional<std::string> named = text(path);
  if (!named || (named->empty() && access.act != Act::execute)) return;
  if (named->starts_with(remark_prefix)) return report({Act::remark, named->substr(remark_prefix.size())});
  access.subject = absolute(folder, std::move(*named));
  if (!access.subject.empty()) report(std::move(access));
}

void WaitingCall::report_handle(int index, Act act) const {
  std::string name = handle_name(index);
  if (name.starts_with(act == Act::own_socket ? "socket:" : "/")) report({act, std::move(name)});
}

void WaitingCall::report_peer(std::uint64_t address, std::size_t size) const {
  CallersAddress peer{.size = std::min(size, sizeof(sockaddr_storage))};
  if (address == 0 || size == 0 || !read(address, &peer.storage, peer.size)) return;
  const sa_family_t family = peer.storage.ss_family;
  if (family == AF_UNSPEC || family == AF_NETLINK) return;
  // It gets an address of its own by this, to which a reply may be sent.
  report_handle(0, Act::own_socket);
  if (family == AF_UNIX) {
    const std::string name = peer.unix_name();
    report({Act::connect, name.starts_with('@') ? name : absolute(from_current_folder, name)});
  } else if (family != AF_INET && family != AF_INET6) {
    report({Act::escape, "uses a kind of socket that Muster does not know"});
  } else if (peer.as<sockaddr_in>().sin_port != 0) {  // The C library tries port 0 to sort a name's addresses.
    report(internet_peer(peer));
  }
}

void WaitingCall::report_binding() const {
  report_handle(0, Act::own_socket);
  CallersAddress own{.size = std::min<std::size_t>(static_cast<socklen_t>(argument(2)), sizeof(sockaddr_storage))};
  if (!read(argument(1), &own.storage, own.size) || own.storage.ss_family != AF_UNIX) return;
  const std::string name = own.unix_name();
  if (name.starts_with('@')) return report({Act::own_socket, name});
  if (!name.empty())
    report({.act = Act::create, .subject = absolute(from_current_folder, name), .follows_link = false});
}

}  // namespace muster::platform
