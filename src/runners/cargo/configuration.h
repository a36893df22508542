#pragma once

#include "base/file.h"
#include "base/text.h"

namespace muster::cargo {

/// What the [env] tables of Cargo's configuration files add to `environment` for a command in `folder`. Throws
/// InputError if the configuration has tests started through a runner.
StringMap configured_variables(const fs::path& folder, const StringMap& environment, const Strings& triples);

}  // namespace muster::cargo
