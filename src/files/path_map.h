#pragma once

#include <string>
#include <utility>

#include "base/file.h"
#include "base/text.h"

namespace muster {

/// Whether a client on any system would take `path` as absolute.
bool is_absolute_on_client(std::string_view path);

/// The name in a manifest of one of the client's absolute paths: "home/ann/shop", or "C/src/shop" for "C:\src\shop".
std::string shipped_name(std::string_view client_path);

/// The reverse, on the client.
fs::path shipped_file(const std::string& name);

/// Translates the client's paths to an agent's. A workspace mirrors the client's absolute paths below one folder, so
/// relative paths between shipped files stay true. The default map changes nothing, for tests that run in place.
class PathMap {
 public:
  PathMap() = default;
  PathMap(const fs::path& workspace, Strings shipped_roots)
      : workspace_(workspace.string()), roots_(std::move(shipped_roots)) {}

  bool in_place() const { return workspace_.empty(); }

  /// Where a shipped file is.
  fs::path locate(const std::string& client_path) const;

  /// Rewrites each path in `text` that lies in a shipped folder, as in "--data=/home/ann/shop/data".
  std::string rewrite(std::string_view text) const;

  /// The reverse, for names that must not depend on the agent.
  std::string restore(std::string text) const;

 private:
  std::string workspace_;
  Strings roots_;
};

}  // namespace muster
