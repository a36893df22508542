#pragma once

#include <cstdint>
#include <string>

#include "client/connection.h"
#include "client/plan/plan_builder.h"
#include "client/submit.h"
#include "files/shipping/outgoing_files.h"
#include "model/run/events.h"

namespace muster::client {

/// The content of a remote run, ready to send whatever the controller lacks.
class Upload {
 public:
  /// For a plan whose content the controller already has, or that runs in place.
  Upload() = default;

  /// Finds and hashes the files that the plan's suites need, and records them in the plan.
  explicit Upload(Project& project);

  /// Returns the new run.
  RunId submit(Connection& connection, Plan plan, bool detach, StringMap labels);

  UnshippedFiles unshipped_files(const Plan& plan) const;

  std::size_t files_sent() const { return files_sent_; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  /// False if a file changed before it was sent, which changes the manifest.
  bool send(Connection& connection, const Plan& plan, const Strings& hashes);

  OutgoingFiles files_;
  std::string manifest_;
  std::size_t files_sent_ = 0;
  std::uint64_t bytes_sent_ = 0;
};

}  // namespace muster::client
