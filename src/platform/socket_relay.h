#pragma once

#include <functional>
#include <string_view>
#include <thread>

#include "base/file.h"
#include "platform/io.h"

namespace muster::platform {

/// A Unix socket that stands in for a server's. It carries bytes both ways, and dials only when it is dialled.
class SocketRelay {
 public:
  /// Sees each piece that one caller sends, before the server does. False hangs up on both.
  using Check = std::function<bool(std::string_view bytes)>;

  /// The new socket has the server's permissions, so `place` should be in a private folder. `new_check` is called for
  /// each caller, on the relay's thread. Throws Error.
  SocketRelay(const fs::path& place, const fs::path& server, std::function<Check()> new_check);
  SocketRelay(const SocketRelay&) = delete;
  SocketRelay& operator=(const SocketRelay&) = delete;
  ~SocketRelay() { stop_.raise(); }

 private:
  Flag stop_;
  Handle listener_;
  std::jthread thread_;
};

}  // namespace muster::platform
