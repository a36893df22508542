#include "agent/run/run_scripts.h"

#include "agent/environment/set_up_cache.h"
#include "agent/execution/excuses.h"
#include "agent/run/variables.h"
#include "collectors/user_commands.h"
#include "files/agent_cache.h"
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

std::optional<Problem> RunScripts::set_up_once_for_its_inputs() {
  ScriptPair& scripts = scripts_.value();
  const SecretMask& secrets = run_.agent.secrets;
  const AgentCache agent_cache(run_.agent.folder);
  const platform::Handle in_use = agent_cache.use_runners_folder();
  const SetUpCache cache(scripts.order(), files_.paths(), agent_cache.runners_folder());
  if (std::optional<StringMap> values = cache.restore()) {
    for (auto& [name, value] : *values) value = secrets.reveal(value);
    scripts.take_values(std::move(*values));
    return std::nullopt;
  }
  if (std::optional<Problem> problem = scripts.set_up(run_.aborted)) return problem;
  try {
    cache.check_outputs();
  } catch (const Error& error) {
    return Problem{.message = std::string("the agent's set-up failed: ") + error.what(),
                   .output = "hint: " + error.hint()};
  }
  try {
    if (scripts.left_processes()) throw Error("it leaves processes running");
    if (cache.holds_a_secret(secrets)) throw Error("its outputs hold a secret");
    StringMap values = scripts.values();
    for (auto& [name, value] : values) value = secrets.hide(value);
    cache.save(values);
  } catch (const std::exception& error) {
    reporter_.report({Severity::note, "", std::string("the set-up will run again next time: ") + error.what()});
  }
  return std::nullopt;
}

bool RunScripts::set_up() {
  // A controller that outlives this agent asks another to clean up after the run.
  if (scope_ == Scope::agent || run_.agent.is_local) scripts_.value().record_pending_clean_up();
  const TimedPhase phase(reporter_, PhaseKind::set_up);
  Excuses excuses(run_.agent, run_.aborted);
  std::optional<Problem> problem =
      planned().inputs.empty() ? scripts_.value().set_up(run_.aborted) : set_up_once_for_its_inputs();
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
