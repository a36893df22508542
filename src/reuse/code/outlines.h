#pragma once

#include <map>
#include <optional>

#include "reuse/code/outline.h"
#include "reuse/records/record.h"
#include "runners/runner.h"

namespace muster::reuse {

/// Makes the outlines of files, and keeps them on this machine by their content. One thread uses it at a time.
class Outlines {
 public:
  /// `python` starts the suite's interpreter, which alone knows its own grammar. `cache` is the runners'.
  Outlines(Launcher& launcher, std::optional<platform::Command> python, const fs::path& cache);

  /// `files` has a path for each hash of content.
  void prepare(InputKind kind, const StringMap& files, Job& job);

  /// Null for a file that is not sound code, or that has not been prepared.
  const Outline* find(const std::string& hash) const;

 private:
  void outline_python(const StringMap& files, Job& job);
  void keep(const std::string& hash, Outline outline);

  Launcher& launcher_;
  std::optional<platform::Command> python_;
  fs::path cache_;
  fs::path folder_;
  std::map<std::string, Outline> outlines_;
};

}  // namespace muster::reuse
