#pragma once

#include <string>

#include "agent/connection/identity.h"
#include "base/error.h"

namespace muster::cli {

struct ServiceOptions {
  std::string part;  ///< "agent" or "controller".
  std::string root;  ///< Another system's root folder, in which nothing is started.
  std::string account;
  bool interactive = false;
  std::string listen;
  std::string advertise;
  std::string database;
};

ExitCode install_service(const ServiceOptions& options, AgentOptions agent);
ExitCode uninstall_service(const ServiceOptions& options);

/// Incomplete unless it is installed and, where that can be told, running.
ExitCode show_service(const ServiceOptions& options);

}  // namespace muster::cli
