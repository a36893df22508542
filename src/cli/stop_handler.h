#pragma once

#include <functional>
#include <utility>

#include "platform/system.h"

namespace muster::cli {

/// Has Ctrl-C and SIGTERM call `stop` for as long as it lives.
class StopHandler {
 public:
  explicit StopHandler(std::function<void()> stop) { platform::set_interrupt_handler(std::move(stop)); }
  StopHandler(const StopHandler&) = delete;
  StopHandler& operator=(const StopHandler&) = delete;
  ~StopHandler() { platform::set_interrupt_handler({}); }
};

}  // namespace muster::cli
