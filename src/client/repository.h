#pragma once

#include <string>

#include "base/file.h"

namespace muster::client {

/// The git repository that a folder is in, or else the folder by itself.
struct Repository {
  fs::path top;
  bool is_git = false;

  /// The project of its runs. Clones and worktrees share it: "acme/shop" after their origin, or else a folder's name
  /// with a hash of its path.
  std::string name;
};

/// Reads git's files itself, because starting git would slow every command.
Repository repository_of(const fs::path& folder);

}  // namespace muster::client
