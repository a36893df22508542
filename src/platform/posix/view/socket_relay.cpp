#include "platform/socket_relay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <list>
#include <tuple>
#include <vector>

#include "platform/posix/errors.h"

namespace muster::platform {
namespace {

/// A new socket on which `bind` or `connect` has succeeded. An address is too short for many a path, so it goes by
/// way of the open folder.
Handle unix_socket_at(const fs::path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const Handle folder(open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string())
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Handle made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made || attach(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return made;
}

/// One direction of a call. It may end before the other, as the input of `docker run -i` does.
class Flow {
 public:
  Flow(int from, int to, SocketRelay::Check check) : from_(from), to_(to), check_(std::move(check)) {}

  bool has_ended() const { return ended_; }

  pollfd awaited() const {
    if (ended_) return {no_handle, 0, 0};
    return unsent_.empty() ? pollfd{from_, POLLIN, 0} : pollfd{to_, POLLOUT, 0};
  }

  /// False if the check objects.
  bool advance() {
    if (!ended_ && unsent_.empty()) {
      std::array<char, Stream::read_size> buffer;
      const ssize_t count = uninterrupted([&] { return read(from_, buffer.data(), buffer.size()); });
      if (count == 0 || (count < 0 && errno != EAGAIN)) end();
      if (count <= 0) return true;
      unsent_.assign(buffer.data(), static_cast<std::size_t>(count));
      if (check_ && !check_(unsent_)) return false;
    }
    if (ended_) return true;
    const ssize_t count = uninterrupted([&] { return send(to_, unsent_.data(), unsent_.size(), MSG_NOSIGNAL); });
    if (count < 0 && errno != EAGAIN) end();
    if (count > 0) unsent_.erase(0, static_cast<std::size_t>(count));
    return true;
  }

 private:
  void end() {
    shutdown(from_, SHUT_RD);
    shutdown(to_, SHUT_WR);
    ended_ = true;
  }

  int from_;
  int to_;
  SocketRelay::Check check_;
  std::string unsent_;
  bool ended_ = false;
};

struct RelayedCall {
  Handle caller;
  Handle server;
  Flow request;
  Flow reply;
};

void relay_calls(int listener, int stop, const fs::path& server, const std::function<SocketRelay::Check()>& new_check) {
  for (std::list<RelayedCall> calls;;) {
    std::vector<pollfd> watched{{stop, POLLIN, 0}, {listener, POLLIN, 0}};
    for (const RelayedCall& call : calls) watched.insert(watched.end(), {call.request.awaited(), call.reply.awaited()});
    uninterrupted([&] { return poll(watched.data(), watched.size(), -1); });
    if (watched.front().revents != 0) return;
    calls.remove_if([](RelayedCall& call) {
      return !call.request.advance() || !call.reply.advance() || (call.request.has_ended() && call.reply.has_ended());
    });
    Handle caller(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    Handle dialled = caller ? unix_socket_at(server, connect) : Handle();
    if (!dialled) continue;
    Flow request(caller.get(), dialled.get(), new_check());
    Flow reply(dialled.get(), caller.get(), nullptr);
    calls.push_back({std::move(caller), std::move(dialled), std::move(request), std::move(reply)});
  }
}

}  // namespace

SocketRelay::SocketRelay(const fs::path& place, const fs::path& server, std::function<Check()> new_check)
    : listener_(unix_socket_at(place, bind)) {
  struct stat real{};
  if (!listener_ || listen(listener_.get(), SOMAXCONN) != 0 || stat(server.c_str(), &real) != 0 ||
      chmod(place.c_str(), real.st_mode & ACCESSPERMS) != 0) {
    fail("stand in for " + server.string());
  }
  // Only root may, and only root's tests can be another user.
  std::ignore = chown(place.c_str(), real.st_uid, real.st_gid);
  thread_ = std::jthread(relay_calls, listener_.get(), stop_.handle(), server, std::move(new_check));
}

}  // namespace muster::platform
