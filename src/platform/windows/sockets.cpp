// The load generator is built on edge-triggered readiness and on fine timers, and Windows has neither.

#include "platform/sockets.h"

#include "base/error.h"
#include "platform/windows/native.h"

namespace muster::platform {
namespace {

[[noreturn]] void refuse_load() {
  throw Error("the load generator does not run on Windows", "use an agent on Linux for load tests and web tests");
}

}  // namespace

Shortage shortage_behind(int) { return Shortage::none; }
std::string describe_socket_error(int error) { return error_text(static_cast<DWORD>(error)); }

std::vector<SocketAddress> resolve(const std::string&, std::uint16_t) { refuse_load(); }
int Socket::connect(const SocketAddress&, const SocketSource&) { refuse_load(); }
int Socket::take_error() const { refuse_load(); }
std::size_t Socket::unacknowledged_bytes() const { refuse_load(); }
Transfer Socket::send(std::string_view) { refuse_load(); }
Transfer Socket::receive(std::span<char>) { refuse_load(); }
Poller::Poller() { refuse_load(); }
int Poller::watch(const Socket&, void*) { refuse_load(); }
void Poller::wait(Seconds, std::vector<Readiness>&) { refuse_load(); }
bool is_own_address(std::uint32_t) { refuse_load(); }
void lend_address(const std::string&, std::uint32_t, Seconds) { refuse_load(); }
void remove_address(const std::string&, std::uint32_t) { refuse_load(); }

}  // namespace muster::platform
