#pragma once

#include <set>

#include "base/error.h"
#include "base/file.h"
#include "platform/io.h"

namespace muster {

/// Another run or a full disk is in the way, which is no fault of this one's tests.
class DeploymentConflict : public Error {
 public:
  using Error::Error;
};

/// Copies deployment items to where tests run, and takes away at its end whatever it added. Runs in place may
/// overlap, so each keeps a record of the copies that it uses, and the last to need one removes it.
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
  void add_folder(const fs::path& folder, const std::set<fs::path>& of_others);
  void add_file(const fs::path& source, const fs::path& target, bool is_copy, const std::set<fs::path>& of_others);
  void add_tree(const fs::path& source, const fs::path& folder, bool is_copy, const std::set<fs::path>& of_others);

  std::set<fs::path> added_;  ///< By this run, or by another from which this one took them over.
  fs::path record_;
  platform::Handle record_in_use_;
};

}  // namespace muster
