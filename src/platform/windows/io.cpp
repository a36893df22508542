#include "platform/io.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/crypto.h"
#include "base/text.h"
#include "platform/windows/native.h"

namespace muster::platform {
namespace {

class Source : public Resource {
 public:
  Source() : Resource(new_event()) {}

  /// Appends what has arrived, without waiting. False at the end.
  virtual bool receive(std::string& into) = 0;
};

/// No read is left pending outside a wait, since Windows would cancel it when the thread that began it ends.
class Pipe final : public Source {
 public:
  explicit Pipe(Owned pipe) : pipe_(std::move(pipe)) {}

  void begin_wait() override {
    // Reading nothing completes as soon as there is something to read.
    is_pending_ = available() == DWORD{0} && !start_read(nullptr, 0) && GetLastError() == ERROR_IO_PENDING;
    if (!is_pending_) SetEvent(object());
  }

  void end_wait() override {
    if (!is_pending_) return;
    CancelIoEx(pipe_.get(), &read_);
    finish_read();
  }

  bool receive(std::string& into) override {
    const std::optional<DWORD> waiting = available();
    std::string bytes = std::exchange(held_back_, {});
    const std::size_t start = bytes.size();
    const DWORD wanted = std::min<DWORD>(waiting.value_or(0), Stream::read_size);
    bytes.resize(start + wanted);
    const bool reads = wanted > 0 && (start_read(&bytes[start], wanted) || GetLastError() == ERROR_IO_PENDING);
    bytes.resize(start + (reads ? finish_read() : 0));
    if (waiting && bytes.ends_with('\r')) {
      held_back_ = "\r";
      bytes.pop_back();
    }
    into += replace_all(std::move(bytes), "\r\n", "\n");
    return waiting.has_value();
  }

 private:
  /// Nothing once it is empty and every writer has gone.
  std::optional<DWORD> available() const {
    DWORD count = 0;
    return PeekNamedPipe(pipe_.get(), nullptr, 0, nullptr, &count, nullptr) ? std::optional(count) : std::nullopt;
  }

  bool start_read(char* buffer, DWORD size) {
    read_ = {.hEvent = object()};
    return ReadFile(pipe_.get(), buffer != nullptr ? buffer : &no_room_, size, nullptr, &read_);
  }

  DWORD finish_read() {
    DWORD count = 0;
    return GetOverlappedResult(pipe_.get(), &read_, &count, TRUE) ? count : 0;
  }

  Owned pipe_;
  OVERLAPPED read_{};
  bool is_pending_ = false;
  char no_room_ = 0;
  std::string held_back_;
};

class LoopbackSocket final : public Source {
 public:
  explicit LoopbackSocket(SOCKET socket) : socket_(socket) {
    WSAEventSelect(socket_, object(), FD_READ | FD_ACCEPT | FD_CLOSE);  // This also makes it non-blocking.
  }
  LoopbackSocket(const LoopbackSocket&) = delete;
  LoopbackSocket& operator=(const LoopbackSocket&) = delete;
  ~LoopbackSocket() override { closesocket(socket_); }

  SOCKET get() const { return socket_; }

  /// The event tells only of changes, so it is first made to tell of the present.
  void begin_wait() override {
    WSANETWORKEVENTS past;
    WSAEnumNetworkEvents(socket_, object(), &past);
    // FD_READ comes only once until the next recv, and may just have come for bytes that were already read.
    char next = 0;
    recv(socket_, &next, 1, MSG_PEEK);
    fd_set readable{1, {socket_}};
    timeval no_time{};
    if (select(0, &readable, nullptr, nullptr, &no_time) != 0) SetEvent(object());
  }

  bool receive(std::string& into) override {
    std::array<char, Stream::read_size> buffer;
    const int count = recv(socket_, buffer.data(), buffer.size(), 0);
    if (count <= 0) return count < 0 && WSAGetLastError() == WSAEWOULDBLOCK;
    into.append(buffer.data(), static_cast<std::size_t>(count));
    return true;
  }

 private:
  SOCKET socket_;
};

SOCKET socket_of(NativeHandle handle) { return static_cast<LoopbackSocket*>(handle)->get(); }

DWORD milliseconds_until(Seconds deadline) {
  return static_cast<DWORD>(std::ceil(std::clamp(deadline - steady_now(), 0.0, 3600.0) * 1000));
}

}  // namespace

Handle::~Handle() { delete handle_; }

Owned open_output_pipe(Stream& read_end) {
  // Only a named pipe can be waited for.
  const std::wstring name = wide(fmt::format(R"(\\.\pipe\muster-{})", random_hex(16)));
  Owned ours(CreateNamedPipeW(name.c_str(), PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                              PIPE_REJECT_REMOTE_CLIENTS, 1, Stream::read_size, Stream::read_size, 0, nullptr));
  if (!ours) fail("create a pipe");
  Owned theirs(CreateFileW(name.c_str(), GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0, nullptr, OPEN_EXISTING, 0, nullptr));
  if (!theirs) fail("open a pipe");
  read_end = Stream(Handle(new Pipe(std::move(ours))));
  return theirs;
}

std::size_t Stream::read(std::string& into) {
  const std::size_t before = into.size();
  if (handle_ && !static_cast<Source*>(handle())->receive(into)) handle_ = Handle();
  return into.size() - before;
}

bool Stream::write(std::string_view bytes) {
  while (handle_ && !bytes.empty()) {
    const int count = send(socket_of(handle()), bytes.data(), static_cast<int>(std::min(bytes.size(), read_size)), 0);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
      continue;
    }
    if (WSAGetLastError() != WSAEWOULDBLOCK) return false;
    fd_set writable{1, {socket_of(handle())}};
    select(0, nullptr, &writable, nullptr, nullptr);
  }
  return bytes.empty();
}

Listener::Listener()
    : handle_(new LoopbackSocket(
          WSASocketW(AF_INET, SOCK_STREAM, 0, nullptr, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT))) {
  const SOCKET socket = socket_of(handle());
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&on), sizeof on);
  sockaddr_in address{.sin_family = AF_INET};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  int size = sizeof address;
  if (bind(socket, generic, size) != 0 || listen(socket, SOMAXCONN) != 0 || getsockname(socket, generic, &size) != 0) {
    fail("open a loopback port for a test host");
  }
  port_ = ntohs(address.sin_port);
}

std::optional<Stream> Listener::accept() {
  const SOCKET accepted = ::accept(socket_of(handle()), nullptr, nullptr);
  if (accepted == INVALID_SOCKET) return std::nullopt;
  const int on = 1;
  setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on), sizeof on);
  return Stream(Handle(new LoopbackSocket(accepted)));
}

Flag::Flag() : handle_(new Resource(new_event())) {}

void Flag::raise() { SetEvent(handle()->object()); }

bool wait_for_any(const Handles& handles, Seconds deadline) {
  Handles resources;
  std::vector<HANDLE> objects;
  for (Resource* resource : handles) {
    if (resource == no_handle || std::ranges::count(resources, resource) > 0) continue;
    resource->begin_wait();
    resources.push_back(resource);
    objects.push_back(resource->object());
  }
  DWORD result = WAIT_TIMEOUT;
  do {
    if (objects.empty()) {
      Sleep(milliseconds_until(deadline));
    } else {
      result = WaitForMultipleObjects(objects.size(), objects.data(), FALSE, milliseconds_until(deadline));
    }
  } while (result == WAIT_TIMEOUT && steady_now() < deadline);
  const DWORD error = GetLastError();
  for (Resource* resource : resources) resource->end_wait();
  if (result == WAIT_FAILED) fail("wait for a test host", error);
  return result != WAIT_TIMEOUT;
}

}  // namespace muster::platform
