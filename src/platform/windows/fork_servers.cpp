#include "platform/fork_servers.h"

namespace muster::platform {

// Windows cannot fork.
void ForkServers::offer(Command& /*command*/) {}

}  // namespace muster::platform
