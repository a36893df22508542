#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/agent_context.h"
#include "agent/connection/outbox.h"
#include "agent/execution/artifacts.h"
#include "agent/stop_signal.h"

namespace muster {

/// What all the parts of one run on an agent work with.
struct AgentRun {
  RunId id = 0;
  Plan plan;
  AgentContext agent;  ///< With the run's own temporary folder in its environment.
  Outbox& outbox;
  StopSignal aborted;
};

/// Tells the controller of a run's problems, artifacts and phases. Any thread may call it.
class RunReporter {
 public:
  explicit RunReporter(const AgentRun& run) : run_(run) {}

  void report(Problem problem) const;

  /// As `report`, but for an aborted run: whatever a host says while it is being killed is no news about the tests.
  void report_of_host(Problem problem) const;

  void send_artifacts(const std::string& source, ArtifactTray& tray, bool folder_too = true) const;
  void phase_ended(Phase phase) const;

 private:
  const AgentRun& run_;
};

/// Reports its own lifetime as a phase.
class TimedPhase {
 public:
  TimedPhase(const RunReporter& reporter, PhaseKind kind, std::string source = {},
             std::optional<std::uint32_t> slot = {})
      : reporter_(reporter),
        phase_{.kind = kind, .slot = slot, .source = std::move(source), .started_at = unix_now()} {}
  TimedPhase(const TimedPhase&) = delete;
  TimedPhase& operator=(const TimedPhase&) = delete;
  ~TimedPhase();

 private:
  const RunReporter& reporter_;
  Phase phase_;
  Seconds began_at_ = steady_now();
};

}  // namespace muster
