#pragma once

#include <cstdint>
#include <string>

#include "net/client.h"
#include "scheduling/fleet/fleet.h"

namespace muster::pools {

/// A [[pool]] of controller.toml.
struct Settings {
  AgentPool pool;
  std::string engine;  ///< "nomad", "kubernetes", "slurm" or "external".
  Seconds idle_s = 60;
  Seconds start_timeout_s = 300;
  std::string controller;  ///< How its agents reach the controller; empty for the usual address.
  Strings command{"muster", "agent"};
  double cpus = 1;
  std::uint64_t memory_mib = 0;  ///< 0 leaves it to the engine.

  // For Nomad and Kubernetes:
  net::Url api;
  std::string token_file;
  std::string engine_namespace;
  std::string image;
  std::string job_template;  ///< JSON, or empty.

  std::string nomad_driver;
  Strings sbatch_options;

  /// Something else starts its agents.
  bool is_external() const { return engine == "external"; }
};

}  // namespace muster::pools
