#pragma once

// Projects and solutions, which only MSBuild can turn into assemblies.

#include <string>
#include <vector>

#include "runners/framework.h"

namespace muster::dotnet {

bool is_project_or_solution(const fs::path& file);

/// The solutions in a folder or, if it has none, its projects.
std::vector<fs::path> projects_in(const fs::path& folder);

/// A test project, for one of its target frameworks.
struct ProjectOutput {
  fs::path project;
  std::string framework;  ///< "net8.0".
  fs::path assembly;
  fs::path settings;                        ///< Its VSTestSetting or RunSettingsFilePath.
  std::string filter;                       ///< Its VSTestTestCaseFilter.
  std::string collect;                      ///< Its VSTestCollect.
  std::vector<fs::path> collector_folders;  ///< Where its packages keep their data collectors.
  Strings setting_arguments;                ///< Its VSTestCLIRunSettings.
  std::string hang_limit;                   ///< Its VSTestBlameHangTimeout.
  bool uses_testing_platform = false;       ///< `dotnet test` would run it as a program, and not through VSTest.
  Strings platform_arguments;               ///< Its TestingPlatformCommandLineArguments, and those that start it.
  StringMap environment;                    ///< Of its launch profile.
  fs::path directory;                       ///< Its RunWorkingDirectory.
};

/// What the command line says of every .NET suite.
struct CommandLineOptions {
  StringMap suite_options;
  bool restore = true;
};

/// The client sets them before it looks at its targets.
CommandLineOptions& command_line_options();

/// Builds `suite`'s project, solution or folder, unless told not to, and finds its test assemblies. Throws Error.
std::vector<ProjectOutput> build_test_projects(const Suite& suite, const TargetOptions& options);

}  // namespace muster::dotnet
