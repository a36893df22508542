#pragma once

// Blocking-style I/O for the threads that drive test hosts. Reads never block; `wait_for_any` does.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace muster::platform {

#ifdef _WIN32
using NativeHandle = class Resource*;
inline constexpr NativeHandle no_handle = nullptr;
#else
using NativeHandle = int;
inline constexpr NativeHandle no_handle = -1;
#endif
using Handles = std::vector<NativeHandle>;

class Handle {
 public:
  Handle() = default;
  explicit Handle(NativeHandle handle) : handle_(handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, no_handle)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle();

  NativeHandle get() const { return handle_; }
  explicit operator bool() const { return handle_ != no_handle; }

 private:
  NativeHandle handle_ = no_handle;
};

/// One end of a pipe or a socket.
class Stream {
 public:
  /// The most that one `read` returns. It is enough to empty a pipe.
  static constexpr std::size_t read_size = std::size_t{64} * 1024;

  Stream() = default;
  explicit Stream(Handle handle) : handle_(std::move(handle)) {}

  /// Appends what has arrived, and says how many bytes that was. Closes the stream at its end.
  std::size_t read(std::string& into);

  /// For sockets. Blocks until all is written; false if the other end has gone.
  bool write(std::string_view bytes);

  bool is_open() const { return static_cast<bool>(handle_); }
  NativeHandle handle() const { return handle_.get(); }

 private:
  Handle handle_;
};

/// A loopback port that a test host dials to report its events.
class Listener {
 public:
  Listener();

  std::uint16_t port() const { return port_; }
  std::optional<Stream> accept();
  NativeHandle handle() const { return handle_.get(); }

 private:
  Handle handle_;
  std::uint16_t port_ = 0;
};

/// Once raised from any thread, it ends every wait that includes it.
class Flag {
 public:
  Flag();

  void raise();
  NativeHandle handle() const { return handle_.get(); }

 private:
  Handle handle_;
};

/// Blocks until one of `handles` can be read, or returns false at `deadline` on the steady clock. Skips `no_handle`.
bool wait_for_any(const Handles& handles, Seconds deadline);

}  // namespace muster::platform
