#pragma once

#include <functional>

namespace muster::cli {

/// Has Ctrl-C and SIGTERM call `stop` for as long as it lives. Signals within a second are one, since `timeout` and the
/// like signal a program and then its group.
class StopHandler {
 public:
  explicit StopHandler(std::function<void()> stop);
  StopHandler(const StopHandler&) = delete;
  StopHandler& operator=(const StopHandler&) = delete;
  ~StopHandler();
};

}  // namespace muster::cli
