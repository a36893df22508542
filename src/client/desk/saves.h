#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "files/shipping/project_files.h"

namespace muster::client {

/// Notices when a file that git tracks, or would offer to add, is saved, made or removed. One thread uses it at a time.
class Saves {
 public:
  /// `outputs` are files and folders that Muster itself writes.
  Saves(const fs::path& top, const Strings& outputs);

  /// A path that has changed since the last look, and not by a test of this process.
  std::optional<std::string> look();

  /// Call between runs, after a look: what tests wrote in one is a save if a person writes it later.
  void forget_tests_files();

  /// How long to wait before the next look, so that looking takes little of a processor.
  Seconds pause_s() const { return pause_s_; }

 private:
  StampsByPath list() const;

  fs::path top_;
  std::vector<fs::path> outputs_;
  StampsByPath known_;
  std::set<std::string> written_by_tests_;
  Seconds pause_s_ = 0;
};

}  // namespace muster::client
