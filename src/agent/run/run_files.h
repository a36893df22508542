#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "agent/environment/desk_paths.h"
#include "agent/environment/disks.h"
#include "agent/run/missed_files.h"
#include "agent/run/reporter.h"
#include "files/path_map.h"
#include "files/workspace.h"
#include "platform/files.h"

namespace muster {

/// A run's folders on this agent: its workspace, scratch and temporary folders. One thread uses it at a time.
class RunFiles {
 public:
  RunFiles(AgentRun& run, const RunReporter& reporter) : run_(run), reporter_(reporter) {}

  /// Makes the scratch and temporary folders, once, and names the latter in the run's environment.
  void make_folders();
  const fs::path& scratch() const { return scratch_->path(); }

  /// Fetches the shipped files and lays them out, if that is still to do. Throws if they cannot be had.
  const PathMap& paths();

  /// Where the shipped files are, if they have been laid out.
  fs::path workspace() const { return paths_.locate({}); }

  /// What gives the shipped files' tests the client's paths, or null. Call after the set-up, which may add files.
  DeskPathsLauncher* desk_paths(const StringMap& set_up_values);

  /// Reports it if that has spoilt anything, as it may have after the last test's result.
  void check_desk_paths() const;

  /// Whether something has looked for a file that was not shipped. Any thread may ask.
  bool has_missed_files() { return !missed_.find().empty(); }
  void report_missed_files();

  fs::path project_folder();
  fs::path directory_of(const Suite& suite);
  RunFolders folders_of(const Suite& localised) const;

  /// Sends back what tests have left in the workspace for people to look at, since the last call.
  void send_written_files();

  /// From now on `paths` tries again after a failure, and an abort does not stop it.
  void begin_clean_up() { cleaning_up_ = true; }

  /// Returns the scratch folder, whose removal can wait.
  std::shared_ptr<platform::TemporaryFolder> close();

 private:
  Seconds time_of_files() const;
  void lay_out();
  void lay_out_making_room();

  AgentRun& run_;
  const RunReporter& reporter_;
  std::shared_ptr<platform::TemporaryFolder> scratch_;
  std::optional<platform::TemporaryFolder> temporary_;
  std::unique_ptr<Workspace> workspace_;
  std::exception_ptr lay_out_failure_;
  PathMap paths_;
  MissedFiles missed_;
  std::optional<std::unique_ptr<DeskPathsLauncher>> desk_paths_;
  bool cleaning_up_ = false;
  Seconds unchanged_at_ = 0;  ///< Later changes to the workspace are still to be looked at.
};

/// Pauses the agent if a disk is full even after clearing caches away, and says whether one is.
bool pause_if_disk_is_full(const AgentRun& run);

}  // namespace muster
