#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/plan/attributes.h"

namespace muster {

/// An index into the Fleet.
using AgentId = std::uint32_t;

struct AgentProfile {
  std::string name;
  std::uint32_t slots = 1;
  std::uint32_t weight = 100;
  Attributes attributes;
  bool offline = false;
  std::string pool;  ///< Empty for a fixed agent.
};

struct AgentState {
  AgentProfile profile;
  bool connected = false;
  bool removed = false;
  std::uint32_t used_slots = 0;
  double slowness = 1;             ///< Its tests' durations against their history.
  std::string paused_because;      ///< Runs wait for it, as for a busy one.
  bool reserved = false;           ///< For a load run.
  std::uint64_t leases_held = 0;   ///< In all.
  bool draining = false;           ///< It is about to restart, and works only for the runs that cannot do without it.
  std::uint32_t leases_ahead = 0;  ///< How many it wants waiting for each slot. They count among `used_slots`.

  bool takes_work() const { return connected && !profile.offline; }
  bool has_free_slot() const { return has_room(profile.slots); }
  bool wants_lease_ahead() const {
    return used_slots >= profile.slots && has_room(profile.slots * (std::uint64_t{leases_ahead} + 1));
  }
  bool has_room(std::uint64_t most) const {
    return takes_work() && !reserved && paused_because.empty() && used_slots < most;
  }
  std::uint32_t busy_slots() const { return leases_ahead > 0 ? std::min(used_slots, profile.slots) : used_slots; }
  std::string_view state() const;
};

using Fleet = std::vector<AgentState>;

/// A source of agents that are started on demand.
struct AgentPool {
  std::string name;
  Attributes attributes;
  std::uint32_t slots = 1;
  std::uint32_t minimum = 0;
  std::uint32_t maximum = 1;
  Seconds finish_within_s = 60;
  Strings only_for;  ///< If there are any, it grows only for work that requires one of these attributes.

  std::string reason;  ///< Why its agents are late, or else why the last one did not start.
  Seconds failed_at = -never;
  bool keeps_failing = false;

  bool is_meant_for(const Strings& requirements) const;

  /// Work that has waited `since` then is owed one attempt of its own.
  bool is_worth_waiting_for(Seconds since) const { return !keeps_failing || failed_at <= since; }
};

using AgentPools = std::vector<AgentPool>;

std::optional<AgentId> find_member(const Fleet& fleet, const std::string& name);

/// How an agent came to lose a lease.
enum class Loss : std::uint8_t { never_arrived, handed_back, silent, died };

/// Says what the agents that come closest to `requirements` lack, and what to do about it.
std::string explain_no_match(const Fleet& fleet, const Strings& requirements, const AgentPools& pools = {});

}  // namespace muster
