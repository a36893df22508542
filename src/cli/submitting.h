#pragma once

#include <cstdint>
#include <string>

#include "cli/lab.h"
#include "cli/planning.h"
#include "cli/run_labels.h"
#include "files/shipping/outgoing_files.h"
#include "model/events.h"

namespace muster::cli {

/// The content of a remote run, ready to send whatever the controller lacks.
class Cargo {
 public:
  /// For a plan whose content the controller already has, or that runs in place.
  Cargo() = default;

  /// Finds and hashes the files that the plan's suites need, and records them in the plan.
  explicit Cargo(Project& project);

  /// Returns the new run.
  RunId submit(Lab& lab, Plan plan, bool detach, StringMap labels);

  std::size_t files_sent() const { return files_sent_; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  /// False if a file changed before it was sent, which changes the manifest.
  bool upload(Lab& lab, const Plan& plan, const Strings& hashes);

  OutgoingFiles files_;
  std::string manifest_;
  std::size_t files_sent_ = 0;
  std::uint64_t bytes_sent_ = 0;
};

/// Refuses options that do not go with the place of the run.
void check(const RunOptions& options);

/// Starts a run, with its files if it is remote, and returns its number.
std::string submit(Lab& lab, Project& project, const RunOptions& options, PendingLabels labels = {});

}  // namespace muster::cli
