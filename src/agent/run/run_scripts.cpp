#include "agent/run/run_scripts.h"

#include "agent/execution/excuses.h"
#include "agent/run/variables.h"
#include "collectors/user_commands.h"
#include "platform/mishaps.h"

namespace muster {
namespace {

/// A script that failed through no fault of its own leaves the run incomplete, and does not fail it.
void apply_excuse(Problem& problem, const std::string& reason) {
  problem.severity = Severity::incomplete;
  problem.message += ", because " + (reason.empty() ? "its agent was stopped" : reason);
}

}  // namespace

void RunScripts::prepare(const StringMap& values) {
  if (scripts_) return;
  Scripts scripts = planned();
  for (Strings* words : {&scripts.setup, &scripts.cleanup}) {
    *words = collectors::localise_command(*words, files_.paths());
  }
  scripts_.emplace(ScriptOrder{std::move(scripts), scope_ == Scope::run ? "the run" : "the agent",
                               files_.project_folder().string(), run_variables(run_, files_, values)},
                   run_.agent, files_.scratch() / label());
}

bool RunScripts::set_up() {
  // A controller that outlives this agent asks another to clean up after the run.
  if (scope_ == Scope::agent || run_.agent.is_local) scripts_.value().record_pending_clean_up();
  const TimedPhase phase(reporter_, PhaseKind::set_up);
  Excuses excuses(run_.agent, run_.aborted);
  std::optional<Problem> problem = scripts_.value().set_up(run_.aborted);
  if (!problem) return true;
  if (const auto excuse = excuses.find({0, true, problem->message, problem->output})) apply_excuse(*problem, *excuse);
  if (!run_.aborted.is_raised()) reporter_.report(*problem);
  return false;
}

RunScripts::CleanUp RunScripts::clean_up() {
  if (!scripts_) return CleanUp::done;
  const TimedPhase phase(reporter_, PhaseKind::tear_down);
  Excuses excuses(run_.agent, run_.aborted);
  std::optional<Problem> problem = scripts_->clean_up();
  scripts_.reset();
  if (problem) {
    const auto excuse = excuses.find({0, true, problem->message, problem->output});
    // The controller takes it for lost, as if the agent had died.
    if (excuse && !run_.agent.is_local && platform::is_terminating() && run_.aborted.is_raised())
      return CleanUp::cut_short;
    // A clean-up goes on in a run that was stopped, so that alone excuses nothing.
    if (excuse && !excuse->empty()) apply_excuse(*problem, *excuse);
    reporter_.report(*problem);
  }
  ArtifactTray tray(files_.scratch() / label() / "artifacts", run_.agent.name + "-" + label());
  reporter_.send_artifacts("", tray);
  return problem ? CleanUp::failed : CleanUp::done;
}

}  // namespace muster
