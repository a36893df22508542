#include "agent/execution/run_support.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/execution/excuses.h"
#include "collectors/user_commands.h"
#include "platform/mishaps.h"

namespace muster {
namespace {

bool has_any(const Scripts& scripts) { return !scripts.setup.empty() || !scripts.cleanup.empty(); }

/// The variables that every suite has, which are those of [run].
StringMap shared_variables(const Plan& plan) {
  StringMap shared = plan.suites.empty() ? StringMap() : plan.suites.front().environment;
  for (const Suite& suite : plan.suites) {
    std::erase_if(shared, [&](const auto& variable) { return std::ranges::count(suite.environment, variable) == 0; });
  }
  return shared;
}

/// A script that failed through no fault of its own leaves the run incomplete, and does not fail it.
void apply_excuse(Problem& problem, const std::string& reason) {
  problem.severity = Severity::incomplete;
  problem.message += ", because " + (reason.empty() ? "its agent was stopped" : reason);
}

void overlay(StringMap& variables, const StringMap& more) {
  for (const auto& [name, value] : more) variables[name] = value;
}

}  // namespace

RunSupport::RunSupport(const Plan& plan, const AgentContext& agent_context, const StopSignal& aborted, fs::path scratch,
                       Links links)
    : plan_(plan),
      agent_context_(agent_context),
      aborted_(aborted),
      scratch_(std::move(scratch)),
      links_(std::move(links)) {}

fs::path RunSupport::project_folder() {
  const PathMap& paths = links_.lay_out();
  fs::path folder = paths.locate(plan_.directory);
  if (!paths.in_place()) fs::create_directories(folder);
  return folder;
}

fs::path RunSupport::directory_of(const Suite& suite) {
  return suite.preinstalled ? fs::path(suite.directory) : links_.lay_out().locate(suite.directory);
}

StringMap RunSupport::variables(const StringMap& values) {
  StringMap variables = shared_variables(plan_);
  for (auto& [name, value] : variables) value = links_.lay_out().rewrite(value);
  overlay(variables, values);
  variables["MUSTER_AGENT"] = agent_context_.name;
  variables["PWD"] = project_folder().string();
  // As Visual Studio calls it.
  if (!plan_.suites.empty()) variables["DeploymentDirectory"] = directory_of(plan_.suites.front()).string();
  return variables;
}

void RunSupport::deploy() {
  const PathMap& paths = links_.lay_out();
  deployment_.emplace();
  std::set<fs::path> done;
  for (const Suite& suite : plan_.suites) {
    const fs::path directory = directory_of(suite);
    if (!done.insert(directory).second || (suite.preinstalled && !fs::exists(directory))) continue;
    for (const DeploymentItem& item : plan_.deployment) {
      deployment_->add(paths.locate(item.source), item.folder.empty() ? directory : directory / item.folder,
                       !suite.preinstalled && !paths.in_place());
    }
  }
}

ScriptOrder RunSupport::order_for(Scripts scripts, std::string owner, const StringMap& values) {
  for (Strings* words : {&scripts.setup, &scripts.cleanup}) {
    *words = collectors::localise_command(*words, links_.lay_out());
  }
  return {std::move(scripts), std::move(owner), project_folder().string(), variables(values)};
}

bool RunSupport::set_up(ScriptPair& scripts) {
  Excuses excuses(agent_context_, aborted_);
  std::optional<Problem> problem = scripts.set_up(aborted_);
  if (!problem) return true;
  if (const auto excuse = excuses.find({0, true, problem->message, problem->output})) apply_excuse(*problem, *excuse);
  if (!aborted_.is_raised()) links_.report(*problem);
  return false;
}

RunSupport::CleanUp RunSupport::clean_up(std::optional<ScriptPair>& scripts, const std::string& name) {
  if (!scripts) return CleanUp::done;
  Excuses excuses(agent_context_, aborted_);
  std::optional<Problem> problem = scripts->clean_up();
  scripts.reset();
  if (problem) {
    const auto excuse = excuses.find({0, true, problem->message, problem->output});
    // The controller takes it for lost, as if the agent had died.
    if (excuse && !agent_context_.is_local && platform::is_terminating() && aborted_.is_raised())
      return CleanUp::cut_short;
    // A clean-up goes on in a run that was stopped, so that alone excuses nothing.
    if (excuse && !excuse->empty()) apply_excuse(*problem, *excuse);
    links_.report(*problem);
  }
  ArtifactTray tray(scratch_ / name / "artifacts", agent_context_.name + "-" + name);
  links_.send(tray);
  return problem ? CleanUp::failed : CleanUp::done;
}

void RunSupport::prepare_for_tests(const StringMap& run_values) {
  if (failure_) std::rethrow_exception(failure_);
  if (prepared_) return;
  // Getting the files may fail for a time only, as on a full disk, so that is not remembered.
  if (!plan_.deployment.empty() || has_any(plan_.agent_scripts) || !plan_.collectors.empty()) links_.lay_out();
  prepared_ = true;
  try {
    if (!plan_.deployment.empty()) deploy();
    StringMap values = run_values;
    if (has_any(plan_.agent_scripts)) {
      agent_scripts_.emplace(order_for(plan_.agent_scripts, "the agent", values), agent_context_, scratch_ / "scripts");
      agent_scripts_->record_pending_clean_up();
      if (!set_up(*agent_scripts_)) throw Error("no test runs where the set-up failed");
      overlay(values, agent_scripts_->values());
    }
    if (!plan_.collectors.empty()) begin_own_watch(values);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

std::unique_ptr<TestRecorder> RunSupport::prepare_host(unsigned slot, const fs::path& directory,
                                                       const fs::path& scratch, StringMap& environment) {
  if (plan_.virtual_displays || agent_context_.has_virtual_displays) {
    const fs::path folder = scratch_ / fmt::format("display-{}", slot);
    displays_.try_emplace(slot, agent_context_.environment, folder).first->second.add_variables(environment);
  }
  if (agent_scripts_) overlay(environment, agent_scripts_->values());
  if (!own_watch_) return nullptr;
  collectors::Collection& collection = own_watch_->collection;
  // The collectors' own tools are not to be measured, nor taken for part of the test.
  collectors::HostContext host_context{environment, directory, scratch};
  host_context.environment.erase("MUSTER_ARTIFACTS");
  collection.prepare_host(environment, scratch);
  return collection.has_any_per_test() ? std::make_unique<TestRecorder>(collection, std::move(host_context)) : nullptr;
}

std::unique_ptr<RunSupport::Watch> RunSupport::begin_watch(const std::vector<CollectorSettings>& settings,
                                                           MachineUse use, std::string label,
                                                           collectors::RunInfo run_info) {
  StringMap environment = agent_context_.environment;
  overlay(environment, run_info.host_context.environment);
  environment.erase("MUSTER_ARTIFACTS");
  run_info.host_context.environment = std::move(environment);
  run_info.host_context.scratch = scratch_ / fmt::format("collected-{}", ++watches_begun_);
  const auto note = [this](const std::string& message) { links_.report({Severity::note, "", message}); };
  return std::make_unique<Watch>(std::move(label), settings, use, std::move(run_info), note);
}

void RunSupport::begin_own_watch(const StringMap& values) {
  collectors::RunInfo run_info{{variables(values), project_folder()}, links_.lay_out()};
  for (const Suite& suite : plan_.suites) {
    if (suite.runner != "dotnet") continue;
    run_info.assemblies.push_back(suite.preinstalled ? suite.target : run_info.paths.locate(suite.target).string());
  }
  own_watch_ = begin_watch(plan_.collectors, MachineUse::testing, agent_context_.name, std::move(run_info));
}

void RunSupport::begin_role_watch(const CollectingRole& role, const StringMap& values) {
  collectors::RunInfo run_info{{values, fs::current_path()}};
  run_info.host_context.environment["MUSTER_AGENT"] = agent_context_.name;
  // A watched machine is spared the run's files, unless a command may need them.
  if (agent_context_.is_local || std::ranges::count(role.collectors, "command", &CollectorSettings::kind) > 0) {
    run_info = {{variables(values), project_folder()}, links_.lay_out()};
  }
  const std::string label = replace_all(role.name, "/", "_") + "-" + agent_context_.name;
  role_watches_.push_back(begin_watch(role.collectors, MachineUse::watching, label, std::move(run_info)));
}

void RunSupport::end_watch(Watch& watch) {
  ArtifactTray tray(scratch_ / "nothing", watch.label);
  const collectors::Ending ending{watch.started_at, any_test_failed_ ? Outcome::failed : Outcome::passed};
  for (const collectors::CollectedFile& file : watch.take.end(ending)) tray.attach(std::nullopt, file.path, file.name);
  links_.send(tray);
}

bool RunSupport::finish_with_tests() {
  if (const std::unique_ptr<Watch> watch = std::move(own_watch_)) end_watch(*watch);
  displays_.clear();
  const CleanUp cleaned = clean_up(agent_scripts_, "scripts");
  deployment_.reset();
  prepared_ = false;
  return cleaned != CleanUp::cut_short;
}

RunTaskDone RunSupport::perform(const RunTask& task) {
  RunTaskDone done{task.run, task.kind, task.role};
  if (task.kind == RunTaskKind::watch) {
    begin_role_watch(plan_.roles.at(task.role), task.variables);
    return done;
  }
  if (!run_scripts_) {
    run_scripts_.emplace(order_for(plan_.run_scripts, "the run", task.variables), agent_context_,
                         scratch_ / "run-scripts");
  }
  if (task.kind == RunTaskKind::clean_up_run) {
    done.failed = clean_up(run_scripts_, "run-scripts") != CleanUp::done;
    return done;
  }
  // A controller that outlives this agent asks another to clean up.
  if (agent_context_.is_local) run_scripts_->record_pending_clean_up();
  done.failed = !set_up(*run_scripts_);
  done.values = run_scripts_->values();
  return done;
}

void RunSupport::close() {
  for (const std::unique_ptr<Watch>& watch : std::exchange(role_watches_, {})) end_watch(*watch);
  if (agent_context_.is_local) clean_up(run_scripts_, "run-scripts");
}

}  // namespace muster
