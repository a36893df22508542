#pragma once

// Non-blocking sockets for the load engine, which holds many thousands on one thread.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/io.h"

namespace muster::platform {

struct SocketAddress {
  alignas(4) std::array<std::byte, 28> bytes{};
  std::uint32_t size = 0;
};

/// IPv4 addresses first. Blocks; empty when the name is unknown.
std::vector<SocketAddress> resolve(const std::string& host, std::uint16_t port);

/// Where connections come from. Zeros leave the choice to the system.
struct SocketSource {
  std::uint32_t ipv4 = 0;
  std::uint16_t first_port = 0;
  std::uint16_t last_port = 0;
};

/// What this machine ran out of, when an error is its own fault and not the network's.
enum class Shortage : std::uint8_t { none, ports, files, memory };
Shortage shortage_behind(int error);
std::string describe_socket_error(int error);

struct Transfer {
  std::size_t bytes = 0;
  int error = 0;
  bool ended = false;  ///< The other side has closed.
};

class Socket {
 public:
  /// Starts to connect, and returns an error number or 0. The socket becomes writable when that is settled.
  int connect(const SocketAddress& address, const SocketSource& source);

  /// Takes the error that has come up since the last call, such as a refusal or a reset. 0 for none.
  int take_error() const;

  /// How much of what was sent the other machine has yet to confirm.
  std::size_t unacknowledged_bytes() const;

  /// Both move no bytes, with no error, when they would have to wait.
  Transfer send(std::string_view bytes);
  Transfer receive(std::span<char> into);

  void close() { handle_ = Handle(); }
  NativeHandle handle() const { return handle_.get(); }

 private:
  Handle handle_;
};

struct Readiness {
  void* owner = nullptr;
  bool readable = false;
  bool writable = false;
  bool closing = false;
};

/// Tells of each change in the readiness of sockets, once.
class Poller {
 public:
  static constexpr std::size_t most_at_once = 512;

  Poller();

  /// Lasts until the socket closes. Returns an error number or 0.
  int watch(const Socket& socket, void* owner);
  void wait(Seconds at_most, std::vector<Readiness>& ready);

  /// From any thread. Ends a wait with a Readiness that has no owner.
  void wake() { woken_.raise(); }

 private:
  Handle handle_;
  Flag woken_;
};

bool is_own_address(std::uint32_t ipv4);

/// Gives an adapter an address that the system removes after `lifetime`, unless this is called again. So a process
/// that is killed leaves none behind for long. Both throw Error.
void lend_address(const std::string& adapter, std::uint32_t ipv4, Seconds lifetime);
void remove_address(const std::string& adapter, std::uint32_t ipv4);

}  // namespace muster::platform
