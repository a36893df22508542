#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/plan/matrix.h"

namespace muster {

/// The option of a suite that holds the patterns of its `unneeded_files`, one a line.
inline constexpr const char* unneeded_files_option = "unneeded files";

inline constexpr Seconds default_timeout_s = 30 * 60;

/// A suite as the user asked for it, before its target is looked at.
struct SuiteRequest {
  Suite suite{.timeout_s = default_timeout_s};
  Matrix matrix;

  std::string place;         ///< "muster.toml:12", or empty for the command line.
  Strings passed_variables;  ///< The client's that are handed on, if they are set.
};

struct PlanFile {
  Plan plan{.agent_scripts = {.timeout_s = default_timeout_s}};  ///< Without suites.
  std::vector<SuiteRequest> suites;
  SuiteRequest defaults;  ///< What [run] gives every suite.
  bool remote = false;
  bool same_paths = true;
  bool sets_up_only_agents = false;
  std::string controller;       ///< As a .testsettings file names it. Only a token says where a run goes.
  std::uint32_t parallel = 0;   ///< The most tests at once on one machine; 0 is no limit.
  fs::path run_settings;        ///< A .runsettings file, for the .NET runner.
  Strings playlists;            ///< As filters.
  Strings playlist_projects;    ///< The projects that they name.
  Strings notes;                ///< What cannot be honoured and cannot change a result, each with its place.
  Strings refusals;             ///< What cannot be honoured and can, so that the plan must not run.
  Strings foreign_paths;        ///< Paths of another machine, which only an imported plan can keep.
  Strings dotnet_settings;      ///< What in `run_settings` selects or configures tests, but only those of .NET.
  Strings googletest_settings;  ///< What in it is for Visual Studio's GoogleTest adapter, which Muster does not use.

  /// Changes the suites so far, and those still to come.
  void change_suites(const std::function<void(Suite&)>& change);

  /// Selects the tests that `filter` does and that are in one of the playlists, if there are any.
  std::string filter_with(const std::string& filter) const;
};

/// Reads a muster.toml. A [[suite]] may also have the keys in `runner_options`. Throws InputError.
PlanFile read_plan_file(const fs::path& file, const Strings& runner_options);

/// An absolute path, from one as a user writes it on any platform.
std::string resolve_path(const fs::path& base, const std::string& written);

/// The real folder of a file, from which the paths in it start.
fs::path folder_of(const fs::path& file);

/// A deployment item's output folder, tidied. Throws InputError if it leads out of the tests' folder.
std::string deployment_folder(const std::string& written);

/// The words of a script given as text: the file of that name in `folder`, or else a line of shell.
Strings script_words(const fs::path& folder, const std::string& text);

/// Asking for one collector twice collects once.
void add_collector(std::vector<CollectorSettings>& collectors, CollectorSettings added);

/// Throws InputError if other machines have its name.
void add_role(Plan& plan, CollectingRole role);

}  // namespace muster
