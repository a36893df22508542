#pragma once

// What Cargo.toml says and `cargo metadata` does not.

#include <string>

#include "base/file.h"

namespace muster::cargo {

/// Whether the target has `harness = false`. `kind` is Cargo's, such as "test" or "proc-macro".
bool has_own_harness(const fs::path& manifest, const std::string& kind, const std::string& name);

/// Whether the folder is the top of a workspace that does not name its default members.
bool stands_for_all_members(const fs::path& folder);

/// Whether the workspace in `outer`, if it is one, decides about the package in the subfolder `inner`.
bool is_in_workspace(const fs::path& outer, const fs::path& inner);

}  // namespace muster::cargo
