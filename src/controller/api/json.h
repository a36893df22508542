#pragma once

// The JSON that the API and hooks speak.

#include <nlohmann/json.hpp>
#include <string>

#include "protocol/wire.h"
#include "scheduling/fleet/fleet.h"
#include "store/store.h"

namespace muster {

struct PoolStatus;

using Json = nlohmann::json;

std::string dump(const Json& value);

/// Throws InputError unless `text` is an object whose keys are all among `known`.
Json parse_object(const std::string& text, const Strings& known);

Json json_of(const RunRecord& run);
Json json_of(const AgentState& agent);
Json json_of(const PoolStatus& status);
Json json_of(const TokenRecord& token);

}  // namespace muster
