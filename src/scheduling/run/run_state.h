#pragma once

#include <optional>
#include <string>
#include "scheduling/fleet/lab_state.h"
#include "scheduling/run/submission.h"
#include "scheduling/select/discovery.h"

namespace muster {

/// What the parts of a run of tests share: its plan, its tests, and whether it has stopped.
struct RunState {
  /// Takes the submission's plan and history.
  RunState(Submission& submission, LabState& lab_state, Seconds now)
      : id(submission.id),
        plan(std::move(submission.plan)),
        secrets(std::move(submission.secrets)),
        lab(lab_state),
        started_at(now - submission.elapsed_s),
        ledger(!lab.is_private),
        backlog(id, lab.fleet, lab.is_private && lab.fleet.size() == 1 && lab.fleet.front().profile.slots == 1),
        units(ledger, backlog, submission.resumed),
        discovery(plan, std::move(submission.history), lab, ledger, backlog, units) {
    lab.ledgers.insert(&ledger);
  }
  ~RunState() { lab.ledgers.erase(&ledger); }
  RunState(const RunState&) = delete;
  RunState& operator=(const RunState&) = delete;

  /// Hands out no more work. The tests without a verdict get the first `reason`.
  void stop(std::string reason) {
    if (!stop_reason) stop_reason = std::move(reason);
  }
  bool is_stopped() const { return stop_reason.has_value(); }

  const std::string& name_of(AgentId agent) const { return lab.fleet[agent].profile.name; }

  RunId id;
  Plan plan;
  StringMap secrets;
  LabState& lab;
  Seconds started_at;
  Ledger ledger;
  Backlog backlog;
  Units units;
  TestDiscovery discovery;
  std::optional<std::string> stop_reason;
};

}  // namespace muster
