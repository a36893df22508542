#include "agent/run/reporter.h"

#include <fmt/core.h>

#include "agent/connection/file_calls.h"
#include "base/log.h"

namespace muster {

void RunReporter::report(Problem problem) const { run_.outbox.add(ProblemSeen{run_.id, std::move(problem)}); }

void RunReporter::report_of_host(Problem problem) const {
  if (!run_.aborted.is_raised()) report(std::move(problem));
}

void RunReporter::send_artifacts(const std::string& source, ArtifactTray& tray, bool folder_too) const {
  try {
    for (Artifact& artifact :
         tray.send(put_artifacts(run_.agent, run_.id, run_.aborted), run_.agent.secrets, folder_too)) {
      run_.outbox.add(ArtifactSaved{run_.id, std::move(artifact)});
    }
  } catch (const std::exception& error) {
    report({run_.aborted.is_raised() ? Severity::note : Severity::incomplete, source,
            fmt::format("some artifacts were not saved: {}", error.what())});
  }
}

void RunReporter::phase_ended(Phase phase) const {
  if (phase.duration_s >= shortest_phase_s) run_.outbox.add_to_next(PhaseEnded{run_.id, std::move(phase)});
}

TimedPhase::~TimedPhase() {
  phase_.duration_s = steady_now() - began_at_;
  try {
    reporter_.phase_ended(std::move(phase_));
  } catch (const std::exception& error) {
    log_warning(std::string("a phase was not reported: ") + error.what());
  }
}

}  // namespace muster
