#include "agent/execution/run_context.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <thread>

#include <random>
#include "agent/connection/file_calls.h"
#include "agent/environment/disks.h"
#include "agent/execution/run_support.h"
#include "base/error.h"
#include "files/agent_cache.h"
#include "model/matrix.h"
#include "platform/conventions.h"
#include "platform/mishaps.h"
#include "runners/framework.h"

namespace muster {
namespace {

constexpr Seconds shortest_limit_outside_tests_s = 60;
constexpr std::size_t most_idle_hosts_in_a_slot = 3;
constexpr unsigned most_excuses_in_a_row = 5;

/// No two agents, and no two lives of one, may number a host alike. The numbers stay exact in JavaScript.
std::uint64_t first_host_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(0, std::uint64_t{1} << 48U)(source);
}

std::string variable_for(const std::string& key) {
  std::string name = upper(key);
  std::ranges::replace_if(name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  return "MUSTER_CONFIG_" + name;
}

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

}  // namespace

Seconds limit_outside_tests(const Suite& suite) {
  return suite.timeout_s > 0 ? std::max(suite.timeout_s, shortest_limit_outside_tests_s) : never;
}

RunContext::RunContext(OpenRun run, const AgentContext& agent_context, Outbox& outbox)
    : id_(run.run),
      plan_(std::move(run.plan)),
      agent_context_(agent_context),
      outbox_(outbox),
      processes_(first_host_number()) {}

RunContext::~RunContext() = default;

void RunContext::lay_out_files() {
  const StopSignal never_raised;  // Clean-up needs its files even after an abort.
  workspace_ = AgentCache(agent_context_.folder)
                   .lay_out(plan_.manifest, plan_.suites.at(0).directory,
                            fetch_shipped_files(agent_context_, id_, cleaning_up_ ? never_raised : aborted_));
  paths_ = PathMap(workspace_->root(), plan_.shipped_roots);
}

void RunContext::lay_out_making_room() {
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      lay_out_files();
      return;
    } catch (const std::exception& error) {
      if (!Failure{.message = error.what()}.mentions_full_disk()) throw;
      AgentCache(agent_context_.folder).trim(0, {});
      if (is_last_try) throw;
    }
  }
}

const PathMap& RunContext::laid_out_files() {
  if (plan_.manifest.empty() || !paths_.in_place()) return paths_;
  if (lay_out_failure_ && !cleaning_up_) std::rethrow_exception(lay_out_failure_);
  const Seconds began_at = steady_now();
  try {
    lay_out_making_room();
  } catch (const std::exception& error) {
    const bool was_short = platform::is_shortage(error) || platform::mishap_since(platform::Mishap::shortage, began_at);
    if (!was_short && !pause_if_disk_is_full()) lay_out_failure_ = std::current_exception();
    throw;
  }
  return paths_;
}

RunSupport& RunContext::support() {
  if (support_) return *support_;
  RunSupport::Links links{[this]() -> const PathMap& { return laid_out_files(); },
                          [this](Problem problem) { outbox_.add(ProblemSeen{id_, std::move(problem)}); },
                          [this](ArtifactTray& tray) { send_tray("", tray, true); }};
  scratch_ = std::make_shared<platform::TemporaryFolder>();
  if (!agent_context_.is_local && !platform::is_windows) {
    // What tests leave in it is known to be theirs, and goes with the run. They may change user, as in any /tmp.
    fs::permissions(temporary_.emplace().path(), fs::perms::all | fs::perms::sticky_bit);
    agent_context_.environment["TMPDIR"] = temporary_->path().string();
  }
  support_ =
      std::make_unique<RunSupport>(plan_, agent_context_, aborted_, scratch_->path() / "support", std::move(links));
  return *support_;
}

LiveSuite& RunContext::live_suite(const Lease& lease) {
  const std::scoped_lock lock(suites_mutex_);
  const StringMap& configuration = lease.configuration;
  support().prepare_for_tests(lease.variables);
  LiveSuite& live = suites_[{lease.suite, configuration}];
  if (live.runner) return live;
  const Suite& planned = plan_.suites.at(lease.suite);
  const PathMap paths = planned.preinstalled ? PathMap() : laid_out_files();
  live.suite = localise(planned, paths, configuration);
  if (!paths.in_place()) fs::create_directories(live.suite.directory);
  if (!fs::is_directory(live.suite.directory)) throw Error("there is no folder " + live.suite.directory);

  live.environment = agent_context_.environment;
  live.environment["PWD"] = live.suite.directory;
  for (const auto& [name, value] : live.suite.environment) live.environment[name] = value;
  for (const auto& [key, value] : configuration) live.environment[variable_for(key)] = value;
  live.environment["MUSTER_AGENT"] = agent_context_.name;
  platform::prefer_library_folders(live.environment, live.suite.library_folders);
  const AgentCache cache(agent_context_.folder);
  runners_folder_in_use_ = cache.use_runners_folder();
  const std::string label = fmt::format("{}-suite{}", agent_context_.name, suites_.size());
  const fs::path& artifacts =
      live.tray.emplace(scratch_->path() / fmt::format("suite{}", suites_.size()), label).folder();
  live.runner = framework_named(planned.runner).make_runner({live.suite, paths, cache.runners_folder(), artifacts});
  return live;
}

std::unique_ptr<HostSlot> RunContext::take_host_slot(const Lease& lease, unsigned slot) {
  LiveSuite& suite = live_suite(lease);
  {
    const std::scoped_lock lock(host_slots_mutex_);
    auto& host_slots = idle_host_slots_[slot];
    const auto idle =
        std::ranges::find_if(host_slots, [&](const auto& host_slot) { return &host_slot->suite == &suite; });
    // A retry deserves a fresh process.
    if (idle != host_slots.end() && lease.attempt == 1) {
      std::unique_ptr<HostSlot> host_slot = std::move(*idle);
      host_slots.erase(idle);
      return host_slot;
    }
  }
  const std::string number = std::to_string(static_cast<std::uint32_t>(lease.id));
  const fs::path folder = scratch_->path() / std::to_string(lease.id);
  auto host_slot = std::make_unique<HostSlot>(
      HostSlot{.suite = suite,
               .attempt = lease.attempt,
               .slot = {slot, lease.agent_slots, suite.environment, folder},
               .tray = ArtifactTray(folder / "artifacts", agent_context_.name + "-" + number)});
  for (const auto& [name, value] : lease.variables) host_slot->slot.environment[name] = value;
  host_slot->slot.environment["MUSTER_SLOT"] = std::to_string(slot);
  host_slot->slot.environment["MUSTER_ATTEMPT"] = std::to_string(lease.attempt);
  host_slot->slot.environment["MUSTER_ARTIFACTS"] = host_slot->tray.folder().string();
  const std::scoped_lock lock(suites_mutex_);
  host_slot->recorder = support().prepare_host(slot, suite.suite.directory, folder, host_slot->slot.environment);
  return host_slot;
}

void RunContext::keep_host_slot(std::unique_ptr<HostSlot> host_slot) {
  if (host_slot->attempt == 1) {
    const std::scoped_lock lock(host_slots_mutex_);
    auto& host_slots = idle_host_slots_[host_slot->slot.index];
    host_slots.push_front(std::move(host_slot));
    if (host_slots.size() <= most_idle_hosts_in_a_slot) return;
    host_slot = std::move(host_slots.back());
    host_slots.pop_back();
  }
  close_host(*host_slot, true);
}

void RunContext::process_ended(HostSlot& host_slot, bool ended_by_itself) {
  const HostClosed host{std::exchange(host_slot.process, 0), std::exchange(host_slot.exit_is_doubtful, false)};
  if (host.host == 0 || !ended_by_itself) return;
  if (!host_slot.host || !host_slot.host->persistent()) return prove({host});
  const std::scoped_lock lock(host_slots_mutex_);
  host_slot.suite.ended_hosts.push_back(host);
}

void RunContext::prove(std::vector<HostClosed> hosts) {
  if (plan_.agent_scripts.cleanup.empty()) {
    if (!hosts.empty()) outbox_.add(HostsClosed{id_, std::move(hosts)});
    return;
  }
  const std::scoped_lock lock(host_slots_mutex_);
  awaiting_clean_up_.insert(awaiting_clean_up_.end(), hosts.begin(), hosts.end());
}

void RunContext::close_host(HostSlot& host_slot, bool orderly) {
  SideJob job(*this, host_slot.suite, "closing a test host", aborted_);
  try {
    if (host_slot.host && orderly && !is_aborted()) host_slot.host->close(job);
  } catch (const std::exception& error) {
    job.fail(error.what(), {});
  }
  process_ended(host_slot, orderly && !is_aborted() && !job.excuse());
  host_slot.host.reset();
  send_artifacts(host_slot);
}

void RunContext::send_artifacts(HostSlot& host_slot) {
  // A host that lives on may still be writing to its folder.
  send_tray(host_slot.suite.suite.name, host_slot.tray, !host_slot.host || !host_slot.host->persistent());
}

void RunContext::send_tray(const std::string& source, ArtifactTray& tray, bool folder_too) {
  try {
    for (Artifact& artifact : tray.send(put_artifacts(agent_context_, id_, aborted_), folder_too)) {
      outbox_.add(ArtifactSaved{id_, std::move(artifact)});
    }
  } catch (const std::exception& error) {
    outbox_.add(ProblemSeen{id_,
                            {is_aborted() ? Severity::note : Severity::incomplete, source,
                             fmt::format("some artifacts were not saved: {}", error.what())}});
  }
}

void RunContext::close_suites() {
  {
    std::vector<std::jthread> closing;
    for (auto& [slot, host_slots] : idle_host_slots_) {
      for (std::unique_ptr<HostSlot>& host_slot : host_slots) {
        if (host_slot->host && host_slot->host->persistent()) {
          closing.emplace_back([this, &host_slot] { close_host(*host_slot, true); });
        } else {
          close_host(*host_slot, true);
        }
      }
    }
  }
  idle_host_slots_.clear();
  for (auto& [key, live] : suites_) {
    SideJob job(*this, live, "cleaning up", aborted_);
    try {
      if (live.runner && !is_aborted()) live.runner->close(job);
    } catch (const std::exception& error) {
      job.fail(error.what(), {});
    }
    if (live.tray) send_tray(live.suite.name, *live.tray, true);
    if (!is_aborted() && !job.excuse()) prove(std::move(live.ended_hosts));
  }
  suites_.clear();
}

void RunContext::finish_with_tests() {
  const std::unique_lock no_lease(hosts_mutex_);
  close_suites();
  const std::scoped_lock lock(suites_mutex_);
  if (support_ && !support_->finish_with_tests()) awaiting_clean_up_.clear();
  if (!awaiting_clean_up_.empty()) outbox_.add(HostsClosed{id_, std::exchange(awaiting_clean_up_, {})});
}

std::shared_ptr<platform::TemporaryFolder> RunContext::close() {
  finish_with_tests();
  if (support_) support_->close();
  support_.reset();
  workspace_.reset();
  runners_folder_in_use_ = {};
  temporary_.reset();
  agent_context_.tidy_soon();
  return std::move(scratch_);
}

RunTaskDone RunContext::perform(const RunTask& task) {
  try {
    if (task.kind == RunTaskKind::clean_up_run || task.kind == RunTaskKind::close_hosts) finish_with_tests();
    if (task.kind == RunTaskKind::close_hosts) return {task.run, task.kind, task.role};
    const std::scoped_lock lock(suites_mutex_);
    cleaning_up_ |= task.kind == RunTaskKind::clean_up_run;

    return support().perform(task);
  } catch (const std::exception& error) {
    const bool watches = task.kind == RunTaskKind::watch;
    const std::string what = watches ? "collect for its role" : "run the run's scripts";
    if (!is_aborted() || task.kind == RunTaskKind::clean_up_run) {
      outbox_.add(ProblemSeen{id_,
                              {watches ? Severity::note : Severity::failure, "",
                               fmt::format("{} could not {}: {}", agent_context_.name, what, error.what())}});
    }
    return {task.run, task.kind, task.role, !watches};
  }
}

void RunContext::test_failed() { support_->test_failed(); }

bool RunContext::pause_if_disk_is_full() {
  if (full_disk(agent_context_.folder).empty()) return false;
  make_room(agent_context_);
  const std::string trouble = full_disk(agent_context_.folder);
  if (!trouble.empty()) outbox_.pause(trouble);
  return !trouble.empty();
}

RunFolders RunContext::folders_of(const LiveSuite& suite) {
  const std::scoped_lock lock(suites_mutex_);
  RunFolders folders{{scratch_->path()}};
  if (temporary_) folders.disposable.push_back(temporary_->path());
  if (workspace_) folders.disposable.push_back(workspace_->root());
  if (!workspace_ || !is_within(suite.suite.directory, workspace_->root())) folders.in_place = suite.suite.directory;
  return folders;
}

bool RunContext::accept_excuse(const std::string& reason) {
  if (reason.empty() || pause_if_disk_is_full()) return true;
  outbox_.add(ProblemSeen{id_, {Severity::note, "", "some work is done again, because " + reason}});
  return !agent_context_.throttle->is_alone_since(steady_now()) || ++excuses_in_a_row_ < most_excuses_in_a_row;
}

void RunContext::report(const LiveSuite& suite, Severity severity, std::string message, std::string output) {
  // Whatever a host says while it is being killed is no news about the tests.
  if (!is_aborted()) outbox_.add(ProblemSeen{id_, {severity, suite.suite.name, std::move(message), std::move(output)}});
}

SideJob::SideJob(RunContext& run, const LiveSuite& suite, std::string activity, const StopSignal& stop)
    : run_(run),
      suite_(suite),
      activity_(std::move(activity)),
      stop_(stop),
      deadline_(steady_now() + limit_outside_tests(suite.suite)),
      excuses_(run.agent_context(), stop) {}

bool SideJob::wait(platform::Handles handles, Seconds at_most) {
  if (!stop_.wait(std::move(handles), std::min(deadline_, steady_now() + at_most))) return false;
  if (steady_now() < deadline_) return true;
  fail(fmt::format("{} took over {}", activity_, format_duration(limit_outside_tests(suite_.suite))), {});
  return false;
}

void SideJob::fail(std::string message, std::string output) {
  if (!excuse_) excuse_ = excuses_.find({steady_now() - began_at_, true, message, output});
  if (!excuse_) run_.report(suite_, Severity::failure, std::move(message), std::move(output));
}

}  // namespace muster
