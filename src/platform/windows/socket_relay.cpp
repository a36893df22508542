#include "platform/socket_relay.h"

#include "base/error.h"

namespace muster::platform {

SocketRelay::SocketRelay(const fs::path& /*place*/, const fs::path& server, std::function<Check()> /*new_check*/) {
  throw Error("cannot stand in for " + server.string() + " on Windows");
}

}  // namespace muster::platform
