#pragma once

// Docker and Podman, as far as it matters that their daemons are outside a test's mount namespace.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster {

struct ContainerEngines {
  std::set<fs::path> sockets;  ///< The real paths of those that this user may dial.
  bool any_on_network = false;
};

/// Those that a process with one of these environments would use. None is dialled.
ContainerEngines find_container_engines(const std::vector<StringMap>& environments);

/// Reads what one client sends to an engine.
class MountRequests {
 public:
  /// The folders and files of the machine that a request, which these bytes complete, asks to have mounted.
  std::vector<fs::path> add(std::string_view bytes);

 private:
  std::string unread_;
  bool is_creating_ = false;
};

}  // namespace muster
