#pragma once

#include <exception>
#include <map>
#include <optional>

#include "agent/environment/deployment.h"
#include "agent/environment/displays.h"
#include "agent/run/host_pool.h"
#include "agent/run/run_collectors.h"
#include "agent/run/run_scripts.h"

namespace muster {

/// Makes this agent ready for a run's tests, and undoes that in reverse: deployment, the agent's set-up, displays and
/// collectors. One thread uses it at a time.
class TestEnvironment {
 public:
  TestEnvironment(const AgentRun& run, RunFiles& files, RunCollectors& collectors, const RunReporter& reporter)
      : run_(run),
        files_(files),
        collectors_(collectors),
        reporter_(reporter),
        scripts_(RunScripts::Scope::agent, run, files, reporter) {}

  /// Does its work once. Throws Error if no test may run here.
  void set_up(const StringMap& run_values);

  /// What gives the shipped files' tests the client's paths, or null. Call after `set_up`.
  DeskPathsLauncher* desk_paths() { return files_.desk_paths(scripts_.values()); }

  /// Throws Error if a set-up's value would replace one that the suite takes from its configuration.
  void check_configured_variables(const Suite& planned, const StringMap& configuration, StringMap run_values) const;

  StringMap set_up_values() const { return scripts_.values(); }

  /// Gives a new host the set-up's values, its display and its collectors.
  void prepare_host(HostSlot& host_slot);

  /// Call once every host has gone. False if a shutdown cut the clean-up short, which leaves the tests unproven.
  bool clean_up();

 private:
  void deploy();

  const AgentRun& run_;
  RunFiles& files_;
  RunCollectors& collectors_;
  const RunReporter& reporter_;
  bool is_set_up_ = false;
  std::exception_ptr failure_;
  std::optional<Deployment> deployment_;
  RunScripts scripts_;
  std::map<unsigned, VirtualDisplay> displays_;
};

}  // namespace muster
