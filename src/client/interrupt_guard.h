#pragma once

#include <atomic>
#include <functional>

namespace muster::client {

/// Handles Ctrl-C and SIGTERM for as long as it lives. Signals within a second are one, since `timeout` and the like
/// signal a program and then its group.
class InterruptGuard {
 public:
  /// Each signal calls `stop`. With no `stop` the first is only noted, and the next ends the program and its tests.
  explicit InterruptGuard(std::function<void()> stop = {});
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  bool happened() const { return happened_; }

 private:
  std::atomic<bool> happened_ = false;
};

}  // namespace muster::client
