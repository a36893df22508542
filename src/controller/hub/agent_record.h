#pragma once

// How what an agent says of itself combines with what an administrator has set.

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/wire.h"
#include "scheduling/fleet/fleet.h"

namespace muster {

inline constexpr std::uint32_t most_slots = 4096;
inline constexpr std::uint32_t most_weight = 1'000'000;

struct AgentChange {
  std::optional<std::uint32_t> slots;
  std::optional<std::uint32_t> weight;
  std::optional<bool> offline;
  Strings set;  ///< "name=value". The values given for a name replace those that it had.
  Strings add;
  Strings remove;
};

/// These throw InputError, and leave `record` as it was.
void apply(AgentRecord& record, const AgentChange& change);

/// A value that the agent now states differently replaces an administrator's older one.
void apply(AgentRecord& record, Hello hello);

/// Gives an agent that has yet to connect its pool's slots and attributes.
void apply(AgentRecord& record, const AgentPool& pool);

void validate_agent_name(const std::string& name);
AgentProfile profile_of(const AgentRecord& record);

}  // namespace muster
