#pragma once

// The command line's options that only .NET suites act on.

#include "client/options.h"
#include "client/plan/plan_builder.h"

namespace muster::client {

/// As `make_plan`, with those options. Throws InputError for one that no suite can act on.
Project make_plan_with_dotnet_options(PlanOptions options);

}  // namespace muster::client
