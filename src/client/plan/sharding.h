#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "model/plan/plan.h"

namespace muster::client {

/// Reads "2/5", or for "auto" the variables of the CI service. Throws InputError.
Shard parse_shard(const std::string& text);

/// Adds the durations in a JSON, TRX or JUnit report. Throws InputError.
void add_timings(std::vector<Timing>& timings, const fs::path& report);

}  // namespace muster::client
