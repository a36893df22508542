#pragma once

#include <optional>
#include <vector>

#include "agent/secrets/secret_mask.h"
#include "files/path_map.h"
#include "model/plan/script_order.h"

namespace muster {

/// Lets a set-up that names its inputs run once for each content of them.
class SetUpCache {
 public:
  /// `order` has the client's paths in its inputs and outputs. Throws Error if an input is missing.
  SetUpCache(const ScriptOrder& order, const PathMap& paths, const fs::path& cache);

  /// Puts back the folders that an earlier set-up made, and returns its values. Nothing if it must run.
  std::optional<StringMap> restore() const;

  /// Call after a set-up that succeeded. Throws Error if it has not made one of its folders.
  void check_outputs() const;

  /// Such outputs must not be kept, and would be stale once the secret has changed.
  bool holds_a_secret(const SecretMask& secrets) const;
  void save(const StringMap& values) const;

 private:
  bool in_place_;
  std::vector<fs::path> outputs_;
  std::string content_;  ///< A hash of the script and all its inputs.
  fs::path entry_;
};

}  // namespace muster
