#include "agent/run/run_files.h"

#include "agent/connection/file_calls.h"
#include "agent/execution/failure.h"
#include "agent/run/variables.h"
#include "agent/run/written_files.h"
#include "files/agent_cache.h"
#include "files/eviction.h"
#include "platform/conventions.h"
#include "platform/mishaps.h"
#include "runners/left_behind.h"

namespace muster {

void RunFiles::make_folders() {
  if (scratch_) return;
  auto scratch = std::make_shared<platform::TemporaryFolder>();
  if (!run_.agent.is_local && !platform::is_windows) {
    // What tests leave in it is known to be theirs, and goes with the run. They may change user, as in any /tmp.
    fs::permissions(temporary_.emplace().path(), fs::perms::all | fs::perms::sticky_bit);
    run_.agent.environment["TMPDIR"] = temporary_->path().string();
  }
  scratch_ = std::move(scratch);
}

/// By the clock that dates files, which lags behind the system's.
Seconds RunFiles::time_of_files() const {
  if (!scratch_) return unix_now();
  write_file(scratch() / "clock", "");
  return last_change(platform::stamp_of((scratch() / "clock").string()).value());
}

void RunFiles::send_written_files() {
  if (!workspace_ || run_.plan.purpose != Purpose::run || run_.aborted.is_raised()) return;
  try {
    const fs::path project = paths_.locate(run_.plan.directory);
    const std::vector<fs::path> names =
        fs::exists(project) ? files_written_for_people(project, unchanged_at_) : std::vector<fs::path>();
    if (names.empty()) return;
    unchanged_at_ = time_of_files();
    ArtifactTray tray(scratch() / "written", run_.agent.name + "-written");
    for (const fs::path& name : names) tray.attach(std::nullopt, project / name, name);
    reporter_.send_artifacts("", tray, false);
  } catch (const std::exception& error) {
    reporter_.report(
        {Severity::note, "", std::string("screenshots and snapshots were not looked for: ") + error.what()});
  }
}

void RunFiles::lay_out() {
  const StopSignal never_raised;  // Clean-up needs its files even after an abort.
  workspace_ = AgentCache(run_.agent.folder)
                   .lay_out(run_.plan.manifest, run_.plan.load ? run_.plan.directory : run_.plan.suites.at(0).directory,
                            fetch_shipped_files(run_.agent, run_.id, cleaning_up_ ? never_raised : run_.aborted));
  unchanged_at_ = time_of_files();
  paths_ = PathMap(workspace_->root(), run_.plan.shipped_roots);
  missed_.watch(outermost_left_behind(run_.plan), paths_);
}

void RunFiles::report_missed_files() {
  for (const std::string& path : missed_.find()) {
    reporter_.report_of_host(
        {Severity::incomplete, "", "a test or script looked for " + path + ", which was not shipped",
         "hint: name it with --files or in `files`, or in `unneeded_files` if no result depends on it"});
  }
}

void RunFiles::lay_out_making_room() {
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      lay_out();
      return;
    } catch (const std::exception& error) {
      if (!Failure{.message = error.what()}.mentions_full_disk()) throw;
      AgentCache(run_.agent.folder).trim(0, {});
      if (is_last_try) throw;
    }
  }
}

const PathMap& RunFiles::paths() {
  if (run_.plan.manifest.empty() || !paths_.in_place()) return paths_;
  if (lay_out_failure_ && !cleaning_up_) std::rethrow_exception(lay_out_failure_);
  const TimedPhase phase(reporter_, PhaseKind::shipping);
  const Seconds began_at = steady_now();
  try {
    lay_out_making_room();
  } catch (const std::exception& error) {
    const bool was_short = platform::is_shortage(error) || platform::mishap_since(platform::Mishap::shortage, began_at);
    if (!was_short && !pause_if_disk_is_full(run_)) lay_out_failure_ = std::current_exception();
    throw;
  }
  return paths_;
}

DeskPathsLauncher* RunFiles::desk_paths(const StringMap& set_up_values) {
  if (run_.plan.desk.empty() || run_.plan.manifest.empty()) return nullptr;
  if (desk_paths_) return desk_paths_->get();
  std::vector<fs::path> kept_in_sight{run_.agent.folder, scratch(), "/tmp", "/var/tmp"};
  if (const auto home = run_.agent.environment.find("HOME"); home != run_.agent.environment.end())
    kept_in_sight.emplace_back(home->second);
  StringMap environment = run_.agent.environment;
  overlay(environment, set_up_values);
  return desk_paths_
      .emplace(DeskPathsLauncher::make(run_.plan, paths(), scratch() / "view", kept_in_sight, environment))
      .get();
}

void RunFiles::check_desk_paths() const {
  const std::string trouble = desk_paths_ && *desk_paths_ ? (*desk_paths_)->watch().untold_trouble() : "";
  if (!trouble.empty()) reporter_.report_of_host({Severity::incomplete, "", trouble});
}

fs::path RunFiles::project_folder() {
  fs::path folder = paths().locate(run_.plan.directory);
  if (!paths_.in_place()) fs::create_directories(folder);
  return folder;
}

fs::path RunFiles::directory_of(const Suite& suite) {
  return suite.preinstalled ? fs::path(suite.directory) : paths().locate(suite.directory);
}

RunFolders RunFiles::folders_of(const Suite& localised) const {
  RunFolders folders{{scratch()}};
  if (temporary_) folders.disposable.push_back(temporary_->path());
  if (workspace_) folders.disposable.push_back(workspace_->root());
  if (!workspace_ || !is_within(localised.directory, workspace_->root())) folders.in_place = localised.directory;
  return folders;
}

std::shared_ptr<platform::TemporaryFolder> RunFiles::close() {
  desk_paths_.reset();
  workspace_.reset();
  temporary_.reset();
  return std::move(scratch_);
}

bool pause_if_disk_is_full(const AgentRun& run) {
  if (full_disk(run.agent.folder).empty()) return false;
  make_room(run.agent);
  const std::string trouble = full_disk(run.agent.folder);
  if (!trouble.empty()) run.outbox.pause(trouble);
  return !trouble.empty();
}

}  // namespace muster
