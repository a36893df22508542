#pragma once

#include <cstdint>

#include "base/time.h"

namespace muster {

inline constexpr Seconds heartbeat_s = 1;

/// For each of an agent's slots.
inline constexpr std::uint32_t most_leases_ahead = 64;

/// How long the parts of a lab wait for one another. All follow from one time, so that they keep their order.
///
/// A lease lasts from the sending of the agent's latest message that the controller answered. The agent stops tests
/// that hold locks well before the controller, counting from when it last heard the agent, gives those locks away.
struct LeaseTimes {
  Seconds locked_lease_s = 10;

  Seconds agent_is_lost_after_s() const { return locked_lease_s + (3 * heartbeat_s); }

  /// Tests without locks carry on for longer, since the controller may only be restarting.
  Seconds lease_s() const { return 12 * locked_lease_s; }

  /// How long work waits for a matching agent, when one has just been lost.
  Seconds wait_for_lost_agent_s() const { return 2 * locked_lease_s; }
  Seconds wait_for_lost_client_s() const { return 3 * locked_lease_s; }
  Seconds wait_for_paused_agents_s() const { return 6 * locked_lease_s; }
};

}  // namespace muster
