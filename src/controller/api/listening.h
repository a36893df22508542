#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "net/server.h"

namespace muster {

/// Where a controller listens, and how others reach it.
struct Listening {
  net::Address address;
  std::string advertised;  ///< One address or several, joined by commas. Empty for this machine's name.

  std::vector<net::Address> reachable_at() const;

  /// Serves on `loop` until that stops, and notes the port. Throws Error.
  void open(net::Loop& loop, const fs::path& data_folder, const net::ConnectionLimits& limits, net::Admit admit);
};

}  // namespace muster
