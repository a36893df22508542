#pragma once

#include <string>
#include <utility>

#include "base/file.h"
#include "base/text.h"

namespace muster {

/// Translates the client's paths to an agent's. A workspace mirrors the client's absolute paths below one folder, so
/// relative paths between shipped files stay true. The default map changes nothing, for tests that run in place.
class PathMap {
 public:
  PathMap() = default;
  PathMap(const fs::path& workspace, Strings shipped_roots)
      : workspace_(workspace.string()), roots_(std::move(shipped_roots)) {}

  bool in_place() const { return workspace_.empty(); }

  /// Where a shipped file is.
  fs::path locate(const std::string& client_path) const { return workspace_ + client_path; }

  /// Rewrites each path in `text` that lies in a shipped folder, as in "--data=/home/ann/shop/data".
  std::string rewrite(std::string_view text) const;

  /// The reverse, for names that must not depend on the agent.
  std::string restore(std::string text) const;

 private:
  std::string workspace_;
  Strings roots_;
};

}  // namespace muster
