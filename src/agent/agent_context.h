#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/execution/throttle.h"
#include "agent/secrets/secret_mask.h"
#include "agent/stop_signal.h"
#include "base/file.h"
#include "base/text.h"
#include "net/http.h"

namespace muster {

/// What an agent has, whichever run it works on.
struct AgentContext {
  std::string name;
  fs::path folder;        ///< For its blobs, workspaces and caches.
  StringMap environment;  ///< What its tests inherit.
  std::function<std::unique_ptr<net::Transport>()> connect;
  bool is_local = false;  ///< It shares its process with its controller.
  bool has_virtual_displays = false;
  std::function<void()> tidy_soon = [] {};
  bool is_in_pool = false;
  std::shared_ptr<Throttle> throttle = std::make_shared<Throttle>();
  SecretMask secrets;  ///< Only a run's own copy has any.
};

}  // namespace muster
