#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace muster::pools {

/// An agent that has enrolled in a pool.
struct Enrolled {
  std::string name;
  bool connected = false;
  bool present = false;  ///< It is connected, or has not yet been given up for lost.
  bool offline = false;
  bool needed = false;  ///< Some run would lose by its going.
  std::uint64_t leases_held = 0;
};

/// A pool as its controller sees it.
struct Survey {
  std::uint32_t desired = 0;
  std::vector<Enrolled> agents;
};

}  // namespace muster::pools
