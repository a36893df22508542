#include "agent/execution/run_context.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/connection/file_calls.h"
#include "agent/execution/runner_choice.h"
#include "agent/run/side_job.h"
#include "agent/run/variables.h"
#include "base/error.h"
#include "base/log.h"
#include "files/agent_cache.h"
#include "model/plan/matrix.h"
#include "model/run/partial_results.h"
#include "platform/conventions.h"
#include "runners/framework.h"
#include "runners/host_variables.h"
#include "runners/left_behind.h"

namespace muster {
namespace {

constexpr unsigned most_excuses_in_a_row = 5;

/// Gives a suite this agent's paths, and its configuration's values in place of "{key}".
Suite localise(Suite suite, const PathMap& paths, const StringMap& configuration) {
  const auto localised = [&](const std::string& text) { return paths.rewrite(fill_in(text, configuration)); };
  if (!suite.target.empty() && !platform::is_system_path(suite.target))
    suite.target = paths.locate(suite.target).string();
  suite.directory = paths.locate(suite.directory).string();
  for (std::string& folder : suite.library_folders) folder = paths.locate(folder).string();
  for (std::string& argument : suite.arguments) argument = localised(argument);
  for (auto& [name, value] : suite.environment) value = localised(value);
  return suite;
}

RunScope scope_of(const Plan& plan, const Suite& suite, const StringMap& configuration) {
  RunScope scope{.filter = std::string(trim(plan.filter)),
                 .suites = static_cast<unsigned>(plan.suites.size()),
                 .keeps_sources_whole = plan.slicing.mode == Slicing::assembly &&
                                        (suite.isolation == Isolation::native || suite.isolation == Isolation::source),
                 .is_replay = plan.replay,
                 .is_shard = plan.shard.count > 1};
  for (const NamedTest& test : plan.only) {
    if (test.is_in(suite.name, configuration)) scope.names.push_back(test.name);
  }
  // No name stands for the whole suite.
  if (std::ranges::count(scope.names, "") > 0) scope.names.clear();
  return scope;
}

}  // namespace

RunContext::RunContext(OpenRun run, const AgentContext& agent_context, Outbox& outbox)
    : run_{run.run, std::move(run.plan), agent_context, outbox} {
  overlay(run_.agent.environment, run.secrets);
  run_.agent.secrets = SecretMask(std::move(run.secrets));
}

void RunContext::set_up_early(const StringMap& run_values) {
  try {
    const std::scoped_lock lock(mutex_);
    files_.make_folders();
    environment_.set_up(run_values);
  } catch (const std::exception& error) {
    log_warning(fmt::format("cannot set up for run {}: {}", run_.id, run_.agent.secrets.hide(error.what())));
  }
}

void RunContext::attach_failure_files(HostSlot& host_slot, const LeasedTest& test, Seconds started_at, bool ran_alone) {
  if (!host_slot.suite.tools) return;
  const fs::path project = host_slot.suite.project;
  try {
    for (const fs::path& name : failure_files_.of_test(project, test.test.name, started_at, ran_alone))
      host_slot.tray.attach_copy(test.id, project / name, name);
  } catch (const std::runtime_error&) {
    return;  // Other tests are changing the folders. The files still come back when this agent has finished.
  }
}

LiveSuite& RunContext::live_suite(const Lease& lease) {
  const std::scoped_lock lock(mutex_);
  files_.make_folders();
  environment_.set_up(lease.variables);
  LiveSuite& live = suites_[{lease.suite, lease.configuration}];
  if (live.runner) return live;
  const Suite& planned = run_.plan.suites.at(lease.suite);
  environment_.check_configured_variables(planned, lease.configuration, lease.variables);
  const PathMap paths = planned.preinstalled ? PathMap() : files_.paths();
  live.suite = localise(planned, paths, lease.configuration);
  // pytest's runner drops this one unless it is the suite's, to be rid of an agent's own.
  for (const StringMap& values : {lease.variables, environment_.set_up_values()}) {
    if (const auto options = values.find("PYTEST_ADDOPTS"); options != values.end())
      live.suite.environment[options->first] = options->second;
  }
  live.paths = paths;
  live.left_behind = take_left_behind(run_.plan, live.suite);
  if (!paths.in_place()) fs::create_directories(live.suite.directory);
  if (!fs::is_directory(live.suite.directory)) throw Error("there is no folder " + live.suite.directory);

  live.project = paths.locate(run_.plan.directory);
  live.environment = suite_variables(run_.agent, live.suite, lease.configuration);
  const AgentCache cache(run_.agent.folder);
  runners_folder_in_use_ = cache.use_runners_folder();
  const std::string name = fmt::format("suite{}", suites_.size());
  const fs::path& artifacts = live.tray.emplace(files_.scratch() / name, run_.agent.name + "-" + name).folder();
  const fs::path partial_result =
      run_.agent.is_local ? fs::path()
                          : artifacts / partial_results_folder(lease.suite, lease.configuration) / run_.agent.name;
  const reuse::Folders folders{live.project, run_.plan.directory, cache.runners_folder(), {files_.scratch()}};
  live.runner = make_runner(run_,
                            {live.suite, paths, cache.runners_folder(), artifacts,
                             scope_of(run_.plan, planned, lease.configuration), partial_result, live.left_behind},
                            lease.configuration, folders, traffic_);
  return live;
}

std::unique_ptr<HostSlot> RunContext::take_host_slot(const Lease& lease, unsigned slot) {
  LiveSuite& suite = live_suite(lease);
  // A retry deserves a fresh process.
  if (auto idle = lease.attempt == 1 ? hosts_.take_idle(suite, slot) : nullptr) return idle;
  const std::string number = std::to_string(static_cast<std::uint32_t>(lease.id));
  const fs::path folder = files_.scratch() / std::to_string(lease.id);
  const std::scoped_lock lock(mutex_);
  DeskPathsLauncher* desk_paths = suite.suite.preinstalled ? nullptr : environment_.desk_paths();
  Launcher& launcher = desk_paths != nullptr ? *desk_paths : direct_launcher();
  auto host_slot = std::make_unique<HostSlot>(
      HostSlot{.suite = suite,
               .attempt = lease.attempt,
               .slot = {launcher, slot, lease.agent_slots, suite.environment, folder, false, run_.plan.repeat <= 1},
               .tray = ArtifactTray(folder / "artifacts", run_.agent.name + "-" + number, lease.attempt),
               .desk_paths = desk_paths});
  overlay(host_slot->slot.environment, lease.variables);
  add_host_variables(host_slot->slot, lease.attempt, host_slot->tray.folder());
  environment_.prepare_host(*host_slot);
  return host_slot;
}

fs::path RunContext::workspace() {
  const std::scoped_lock lock(mutex_);
  files_.make_folders();
  files_.paths();
  return files_.workspace();
}

RunFolders RunContext::folders_of(const LiveSuite& suite) {
  const std::scoped_lock lock(mutex_);
  return files_.folders_of(suite.suite);
}

void RunContext::finish_with_tests() {
  const auto no_lease = hosts_.begin_closing();
  hosts_.close_idle_hosts();
  for (auto& [key, live] : suites_) hosts_.close_runner(live);
  suites_.clear();
  const std::scoped_lock lock(mutex_);
  files_.report_missed_files();
  hosts_.release_proofs();
  hosts_.agent_cleaned_up(environment_.clean_up());
}

std::shared_ptr<platform::TemporaryFolder> RunContext::close() {
  finish_with_tests();
  collectors_.end_for_roles();
  if (run_.agent.is_local) run_scripts_.clean_up();
  run_scripts_.abandon();
  std::shared_ptr<platform::TemporaryFolder> scratch = files_.close();
  runners_folder_in_use_ = {};
  run_.agent.tidy_soon();
  return scratch;
}

RunTaskDone RunContext::perform_with_files(const RunTask& task) {
  RunTaskDone done{task.run, task.kind, task.role};
  const std::scoped_lock lock(mutex_);
  files_.make_folders();
  if (task.kind == RunTaskKind::watch) {
    collectors_.begin_for_role(run_.plan.roles.at(task.role), task.variables);
  } else if (task.kind == RunTaskKind::clean_up_run) {
    files_.begin_clean_up();
    run_scripts_.prepare(task.variables);
    done.failed = run_scripts_.clean_up() != RunScripts::CleanUp::done;
  } else {
    run_scripts_.prepare(task.variables);
    done.failed = !run_scripts_.set_up();
    done.values = run_scripts_.values();
  }
  return done;
}

RunTaskDone RunContext::combine(const RunTask& task) {
  const auto hosts_stay = hosts_.keep_open();
  // Lease numbers name the slots' folders, and none is 0.
  const std::unique_ptr<HostSlot> host_slot =
      take_host_slot({.suite = task.suite, .configuration = task.configuration, .variables = task.variables}, 0);
  LiveSuite& live = host_slot->suite;
  const BlobStore blobs(host_slot->slot.scratch / "partial-results");
  download_blobs(task.partial_results, blobs, fetch_partial_results(run_.agent, run_.id, run_.aborted));
  std::vector<fs::path> files;
  for (const std::string& hash : task.partial_results) files.push_back(blobs.path_of(hash));
  const TimedPhase phase(reporter_, PhaseKind::tear_down, live.suite.name);
  SideJob job(run_, live.suite, "combining the agents' results", run_.aborted);
  live.runner->combine(files, host_slot->slot, job);
  return {task.run, task.kind, task.role, job.excuse().has_value() || is_aborted()};
}

RunTaskDone RunContext::perform(const RunTask& task) {
  try {
    if (task.kind == RunTaskKind::combine) return combine(task);
    if (task.kind == RunTaskKind::clean_up_run || task.kind == RunTaskKind::close_hosts) finish_with_tests();
    if (task.kind == RunTaskKind::close_hosts) return {task.run, task.kind, task.role};
    return perform_with_files(task);
  } catch (const std::exception& error) {
    const bool watches = task.kind == RunTaskKind::watch;
    const bool combines = task.kind == RunTaskKind::combine;
    const std::string what = watches    ? "collect for its role"
                             : combines ? "combine the agents' results"
                                        : "run the run's scripts";
    if (!is_aborted() || task.kind == RunTaskKind::clean_up_run) {
      reporter_.report({watches || combines ? Severity::note : Severity::failure, "",
                        fmt::format("{} could not {}: {}", run_.agent.name, what, error.what())});
    }
    return {task.run, task.kind, task.role, !watches};
  }
}

bool RunContext::accept_excuse(const std::string& reason) {
  if (reason.empty() || pause_if_disk_is_full(run_)) return true;
  reporter_.report({Severity::note, "", "some work is done again, because " + reason});
  return !run_.agent.throttle->is_alone_since(steady_now()) || ++excuses_in_a_row_ < most_excuses_in_a_row;
}

}  // namespace muster
