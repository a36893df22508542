#pragma once

#include <atomic>

#include "platform/io.h"

namespace muster {

/// Asks some work to stop. Any thread may raise it, and it stays raised.
class StopSignal {
 public:
  void raise() {
    raised_ = true;
    flag_.raise();
  }

  bool is_raised() const { return raised_; }
  platform::NativeHandle handle() const { return flag_.handle(); }

  /// Blocks until one of `handles` can be read, or `deadline`. False once the signal is raised.
  bool wait(platform::Handles handles, Seconds deadline) const {
    handles.push_back(flag_.handle());
    platform::wait_for_any(handles, deadline);
    return !is_raised();
  }

 private:
  platform::Flag flag_;
  std::atomic<bool> raised_ = false;
};

}  // namespace muster
