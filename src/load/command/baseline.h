#pragma once

#include <optional>
#include <string>

#include "client/connection.h"
#include "load/reports/view.h"

namespace muster::load {

/// Finds the run that `name` stands for, as `--compare` takes it, and works out the plan's limits that depend on it.
/// Throws InputError if they cannot be worked out.
std::optional<Baseline> apply_baseline(client::Connection& connection, const std::string& name, Plan& plan);

}  // namespace muster::load
