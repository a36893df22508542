#pragma once

#include <vector>

#include "base/file.h"

namespace muster {

/// Copies deployment items to where tests run, and takes away at its end whatever it added.
class Deployment {
 public:
  Deployment() = default;
  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;
  ~Deployment();

  /// Puts a file, or all that a folder holds, into `folder`. Throws Error if that would replace a different file,
  /// unless `folder` is only a copy.
  void add(const fs::path& source, const fs::path& folder, bool is_copy);

 private:
  void add_folder(const fs::path& folder);
  void add_file(const fs::path& source, const fs::path& target, bool is_copy);

  std::vector<fs::path> added_;
};

}  // namespace muster
