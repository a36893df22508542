#pragma once

#include <map>

#include "agent/secrets/secret_mask.h"
#include "model/messages.h"

namespace muster {

/// Keeps the secrets of an agent's runs out of its reports, and so out of the store and all that is made from it.
class ReportMask {
 public:
  /// Learns of runs and leases, and puts the secrets back into the names and variables that come to the agent.
  void receive(Order& order);

  void apply(Report& report);

 private:
  std::map<RunId, SecretMask> masks_;  ///< Of the runs that have secrets.
  std::map<LeaseId, RunId> leases_;
};

/// For a client: masks what a plan hands to its tests. Agents undo that.
void hide_secrets(Plan& plan, const SecretMask& mask);

}  // namespace muster
