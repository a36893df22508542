#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/stop_signal.h"
#include "agent/throttle.h"
#include "base/file.h"
#include "base/text.h"
#include "net/http.h"

namespace muster {

/// What an agent has, whichever run it works on.
struct Site {
  std::string name;
  fs::path folder;        ///< For its blobs, workspaces and caches.
  StringMap environment;  ///< What its tests inherit.
  std::function<std::unique_ptr<net::Transport>()> connect;
  bool is_local = false;  ///< It shares its process with its controller.
  bool has_virtual_displays = false;
  std::function<void()> run_closed = [] {};
  bool is_in_pool = false;
  std::shared_ptr<Throttle> throttle = std::make_shared<Throttle>();

  /// Call before blaming anyone for a process's death. An engine that ends a job signals all its processes, in any
  /// order, so the agent's own signal may be on its way to raise `stop`.
  void wait_for_eviction(const StopSignal& stop) const {
    constexpr Seconds between_signals_s = 1;
    if (is_in_pool) stop.wait({}, steady_now() + between_signals_s);
  }
};

}  // namespace muster
