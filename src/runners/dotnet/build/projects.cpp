#include "runners/dotnet/build/projects.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "platform/system.h"
#include "runners/dotnet/build/evaluation_cache.h"
#include "runners/dotnet/build/launch_profile.h"
#include "runners/dotnet/build/runtime.h"
#include "runners/dotnet/build/test_module.h"

namespace muster::dotnet {
namespace {

// Added to every project for one call that builds nothing. Each test project writes a file beside this one.
constexpr std::string_view listing_targets = R"xml(<Project>
  <!-- coverlet.collector defines this anew, to say where it is. -->
  <Target Name="SetXPlatDataCollectorPath" />
  <Target Name="MusterList" DependsOnTargets="SetXPlatDataCollectorPath">
    <ItemGroup Condition="'$(TargetFramework)' == ''">
      <MusterFramework Include="$(TargetFrameworks)" />
    </ItemGroup>
    <MSBuild Condition="'@(MusterFramework)' != ''" Projects="$(MSBuildProjectFullPath)" Targets="MusterList"
             Properties="TargetFramework=%(MusterFramework.Identity)" />
    <WriteLinesToFile
      Condition="'$(TargetPath)' != '' and '$(IsTestProject)' != 'false' and
                 ('$(IsTestProject)' == 'true' or '$(IsTestingPlatformApplication)' == 'true')"
      File="$(MSBuildThisFileDirectory)$([System.Guid]::NewGuid()).found"
      Lines="$([MSBuild]::Escape('$(MSBuildProjectFullPath)%1F$(TargetFramework)%1F$(TargetPath)%1F$(RunSettingsFilePath)%1F$(VSTestSetting)%1F$(VSTestTestCaseFilter)%1F$(VSTestCollect)%1F$(VSTestTestAdapterPath);$(TraceDataCollectorDirectoryPath)%1F$(VSTestCLIRunSettings)%1F$(TestingPlatformCommandLineArguments)%1F$(VSTestBlameHangTimeout)%1F$(TestingPlatformDotnetTestSupport)%1F$(RunArguments)%1F$(RunWorkingDirectory)%1F'))" />
    <WriteLinesToFile
      Condition="'$(UsingMicrosoftNETSdk)' == 'true' and '$(TargetPath)' != '' and '$(RestoreTool)' == ''"
      File="$(MSBuildThisFileDirectory)$([System.Guid]::NewGuid()).unrestored" Lines="$(MSBuildProjectFile)" />
  </Target>
</Project>
)xml";

bool is_solution(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  return extension == ".sln" || extension == ".slnx" || extension == ".slnf";
}

fs::path choose_project(const fs::path& target) {
  if (!fs::is_directory(target)) return target;
  const std::vector<fs::path> found = projects_in(target);
  if (found.size() == 1) return found.front();
  if (found.empty()) throw InputError(target.string() + " holds no .NET solution or project");
  Strings names;
  for (const fs::path& file : found) names.push_back(file.filename().string());
  throw InputError(fmt::format("{} holds {}", target.string(), join(names, " and ")), "name the one to run");
}

/// MSBuild repeats each error in a summary, among any number of warnings.
Strings errors_in(const std::string& output) {
  Strings errors;
  for (const std::string& line : split(output, '\n')) {
    if (contains(line, "error ") && std::ranges::count(errors, line) == 0) errors.push_back(line);
  }
  return errors.empty() ? Strings{std::string(trim(output))} : errors;
}

/// A solution may hold projects of other kinds, such as docker-compose, which never import the listing's target.
bool lacks_listing_target(const std::string& error) {
  return contains(error, "MSB4057") && contains(error, "MusterList") && !contains(error, ".csproj");
}

platform::Command msbuild_command(const Suite& suite, const fs::path& project, Strings arguments) {
  platform::Command command{.directory = project.parent_path(), .environment = platform::environment()};
  command.environment.try_emplace("DOTNET_NOLOGO", "1");
  command.arguments = {find_dotnet(direct_launcher(), command.environment, project.filename().string()).string()};
  arguments.insert(arguments.end(), {project.string(), "-nologo", "-verbosity:quiet", "-nodeReuse:false"});
  if (suite.options.contains("configuration"))
    arguments.push_back("-p:Configuration=" + suite.options.at("configuration"));
  if (suite.options.contains("properties")) {
    for (const std::string& property : split(suite.options.at("properties"), '\n'))
      arguments.push_back("-p:" + property);
  }
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

/// Returns its errors.
Strings run_msbuild(const platform::Command& command) {
  const platform::Completed done = platform::run_to_end(command);
  Strings errors = done.status.succeeded() ? Strings() : errors_in(done.output);
  std::erase_if(errors, lacks_listing_target);
  return errors;
}

void throw_if_any(const Strings& errors, const std::string& failure) {
  if (!errors.empty()) throw InputError(fmt::format("{}:\n{}", failure, join(errors, "\n")));
}

/// As a program gets them from one line of text, where double quotes keep spaces.
Strings words_of(std::string_view line) {
  Strings words;
  bool is_quoted = false;
  bool in_word = false;
  for (const char letter : line) {
    const bool parts_words = !is_quoted && trim({&letter, 1}).empty();
    if (!parts_words && !in_word) words.emplace_back();
    in_word = !parts_words;
    is_quoted = is_quoted != (letter == '"');
    if (in_word && letter != '"') words.back() += letter;
  }
  return words;
}

fs::path path_in(const std::string& text) { return replace_all(std::string(trim(text)), "\\", "/"); }

/// With Microsoft.Testing.Platform, `dotnet test` starts a project as `dotnet run` does.
void start_as_program(ProjectOutput& output, const std::string& run_arguments, const fs::path& run_directory) {
  const LaunchProfile profile = launch_profile_of(output.project);
  Strings words = words_of(run_arguments + " " + profile.command_line);
  // A project without a launcher of its own is started as "dotnet exec Shop.dll".
  const auto assembly = std::ranges::find(words, output.assembly, path_in);
  if (assembly != words.end()) words.erase(words.begin(), assembly + 1);
  output.platform_arguments.insert(output.platform_arguments.end(), words.begin(), words.end());
  output.environment = profile.environment;
  if (!run_directory.empty()) output.directory = fs::weakly_canonical(output.project.parent_path() / run_directory);
  output.uses_testing_platform = true;
}

ProjectOutput read_output(const std::string& properties) {
  const Strings fields = split(properties, '\x1F');
  ProjectOutput output{.project = path_in(fields.at(0)),
                       .framework = fields.at(1),
                       .assembly = path_in(fields.at(2)),
                       .filter = std::string(trim(fields.at(5))),
                       .collect = std::string(trim(fields.at(6))),
                       .hang_limit = std::string(trim(fields.at(10))),
                       .uses_testing_platform = equal_ignoring_case(trim(fields.at(11)), "true"),
                       .platform_arguments = words_of(fields.at(9))};
  if (chooses_testing_platform(output.project.parent_path()))
    start_as_program(output, fields.at(12), path_in(fields.at(13)));
  const fs::path settings = path_in(fields[fields[4].empty() ? 3 : 4]);
  if (!settings.empty()) output.settings = (output.project.parent_path() / settings).lexically_normal();
  for (const std::string& folder : split(fields[7], ';')) {
    if (!trim(folder).empty()) output.collector_folders.push_back(output.project.parent_path() / path_in(folder));
  }
  for (const std::string& argument : split(fields[8], ';')) {
    if (!trim(argument).empty()) output.setting_arguments.emplace_back(trim(argument));
  }
  return output;
}

/// What MSBuild says in one run of the listing's target.
struct Answer {
  Strings errors;
  Strings test_projects;
  Strings unrestored_projects;
  std::optional<std::vector<EvaluationInput>> inputs;  ///< If they decide the rest.
};

Answer ask_msbuild(platform::Command command, bool watches) {
  const platform::TemporaryFolder folder;
  const fs::path targets = folder.path() / "muster.targets";
  write_file(targets, listing_targets);
  command.arguments.push_back("-p:CustomBeforeMicrosoftCommonTargets=" + targets.string());
  command.arguments.push_back("-p:CustomBeforeMicrosoftCommonCrossTargetingTargets=" + targets.string());

  EvaluationWatcher watcher(folder.path(), fs::weakly_canonical(command.arguments.front()).parent_path());
  std::optional<platform::Tracer> tracer;
  if (watches) command.tracer = tracer.emplace([&](const platform::Access& access) { watcher.see(access); }).handle();
  Answer answer{.errors = run_msbuild(command)};
  tracer.reset();
  if (watches) answer.inputs = watcher.inputs();

  for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
    if (entry.path().extension() == ".found") answer.test_projects.push_back(read_file(entry.path()));
    if (entry.path().extension() == ".unrestored") answer.unrestored_projects.push_back(read_file(entry.path()));
  }
  return answer;
}

/// The properties of each test project, as the listing's target writes them.
Strings evaluate(const Suite& suite, const fs::path& project) {
  // Only properties are read, so the search for source files is spared.
  platform::Command command = msbuild_command(
      suite, project, {"msbuild", "-maxCpuCount:1", "-target:MusterList", "-p:EnableDefaultItems=false"});
  // Telemetry would take time, and write files that count as inputs.
  command.environment["DOTNET_CLI_TELEMETRY_OPTOUT"] = "1";
  const EvaluationCache cache(command, listing_targets);
  if (std::optional<Evaluation> kept = cache.load()) return std::move(kept->test_projects);

  // This variable lets a project call any function, such as that of a clock.
  const bool watches = !command.environment.contains("MSBUILDENABLEALLPROPERTYFUNCTIONS") &&
                       platform::why_tracing_is_impossible().empty();
  Answer answer = ask_msbuild(command, watches);
  // A watched program cannot gain privileges, as Snap's `dotnet` must.
  if (watches && !answer.errors.empty()) answer = ask_msbuild(command, false);
  throw_if_any(answer.errors, "MSBuild cannot read " + project.string());
  // Packages say whether a project holds tests, so one without them would be left out unnoticed.
  if (!answer.unrestored_projects.empty()) {
    throw InputError(fmt::format("{} has not been built", trim(answer.unrestored_projects.front())),
                     "leave out --no-build");
  }
  if (answer.inputs) cache.store({answer.test_projects, std::move(*answer.inputs)});
  return std::move(answer.test_projects);
}

std::vector<ProjectOutput> list_outputs(const Suite& suite, const fs::path& project) {
  std::vector<ProjectOutput> outputs;
  for (const std::string& properties : evaluate(suite, project)) outputs.push_back(read_output(properties));
  std::ranges::sort(outputs, {}, &ProjectOutput::assembly);
  return outputs;
}

}  // namespace

CommandLineOptions& command_line_options() {
  static CommandLineOptions options;
  return options;
}

bool is_project_or_solution(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  return is_solution(file) || extension == ".csproj" || extension == ".fsproj" || extension == ".vbproj";
}

std::vector<fs::path> projects_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    // A solution filter is only a view of the solution beside it.
    if (is_project_or_solution(entry.path()) && entry.path().extension() != ".slnf") found.push_back(entry.path());
  }
  if (std::ranges::any_of(found, is_solution)) std::erase_if(found, std::not_fn(is_solution));
  std::ranges::sort(found);
  return found;
}

std::vector<ProjectOutput> build_test_projects(const Suite& suite, const TargetOptions& options) {
  const fs::path project = choose_project(suite.target);
  if (options.build) {
    if (options.tell) options.tell("building " + project.filename().string());
    Strings arguments{"build"};
    if (!command_line_options().restore) arguments.emplace_back("--no-restore");

    // A project's other target frameworks may not build on this machine.
    if (suite.options.contains("framework") && !is_solution(project))
      arguments.insert(arguments.end(), {"--framework", suite.options.at("framework")});
    const platform::Command command = msbuild_command(suite, project, std::move(arguments));
    throw_if_any(run_msbuild(command), project.filename().string() + " did not build");
    if (options.builds != nullptr) options.builds->push_back({command.directory.string(), command.arguments});
  }
  std::vector<ProjectOutput> outputs = list_outputs(suite, project);
  if (outputs.empty()) {
    throw Error(project.filename().string() + " has no test project",
                "a test project refers to Microsoft.NET.Test.Sdk, MSTest, xunit.v3 or TUnit", ExitCode::no_tests);
  }
  if (suite.options.contains("framework")) {
    const std::string& wanted = suite.options.at("framework");
    std::erase_if(outputs, [&](const ProjectOutput& output) { return output.framework != wanted; });
    if (outputs.empty()) throw InputError(fmt::format("no test project of {} targets {}", project.string(), wanted));
  }
  for (const ProjectOutput& output : outputs) {
    if (!fs::exists(output.assembly)) {
      throw InputError(output.assembly.string() + " has not been built",
                       "leave out --no-build, or name the configuration that was built with -c");
    }
  }
  return outputs;
}

}  // namespace muster::dotnet
