#include "runners/dotnet/dotnet.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

#include "formats/plan_file.h"
#include "formats/visual_studio/data_collectors.h"
#include "runners/dotnet/assembly_runner.h"
#include "runners/dotnet/build/launch_profile.h"
#include "runners/dotnet/build/projects.h"
#include "runners/dotnet/build/runtime.h"
#include "runners/dotnet/launch.h"
#include "runners/dotnet/protocols/host_session.h"
#include "runners/dotnet/settings_check.h"

namespace muster {
namespace {

using namespace dotnet;

bool recognises(const fs::path& target) {
  if (fs::is_directory(target)) return !projects_in(target).empty();
  const std::optional<fs::path> assembly = assembly_behind(target);
  return assembly ? holds_tests(*assembly) : is_project_or_solution(target);
}

/// Where VSTest would look for adapters and data collectors.
std::vector<fs::path> extension_folders(const SuiteSetup& setup, const ProjectOutput& output) {
  std::vector<fs::path> folders = output.collector_folders;
  for (const std::string& folder : split(setup.settings.get("RunConfiguration.TestAdaptersPaths"), ';')) {
    if (!trim(folder).empty())
      folders.emplace_back(resolve_path(fs::path(setup.option("settings")).parent_path(), std::string(trim(folder))));
  }
  folders.push_back(setup.module.folder());
  return folders;
}

/// Without one, the run's coverage collector measures the suite with coverlet's own program.
void find_own_collector(Suite& suite, const SuiteSetup& setup, const std::vector<fs::path>& folders) {
  const CoverageCollector wanted = coverage_collector_in(setup.settings);
  if (wanted == CoverageCollector::none) return;
  const fs::path folder = setup.module.protocol == Protocol::vstest ? find_collector(wanted, folders) : fs::path();
  if (!folder.empty()) {
    suite.options["collector_folder"] = folder.string();
  } else if (!setup.option("collect").empty() || !setup.option("settings_of_project").empty() ||
             setup.settings.has("DataCollectionRunSettings.DataCollectors.DataCollector.Configuration")) {
    throw InputError(fmt::format("coverage is asked for, and {} has no collector for it", setup.module.title()),
                     setup.module.protocol == Protocol::vstest
                         ? "name its project, and give that the package coverlet.collector; or use --collect coverage"
                         : "use its own extension, as in `-- --coverage`, or use --collect coverage");
  }
}

/// Blame's limit for a hang, in the settings file that the project names.
std::optional<Seconds> hang_limit_in(const fs::path& file) {
  Strings notes;
  const visual_studio::SettingsFile settings(file, {"RunSettings"}, notes);
  for (const auto& collector : settings.root().all("DataCollectionRunSettings/DataCollectors/DataCollector")) {
    if (const std::optional<Seconds> limit = visual_studio::hang_limit_of(collector)) return limit;
  }
  return std::nullopt;
}

void take_hang_limit(Suite& suite, const ProjectOutput& output) {
  if (suite.timeout_s != default_timeout_s) return;
  if (!output.hang_limit.empty()) {
    suite.timeout_s = visual_studio::parse_hang_limit(output.hang_limit);
  } else if (suite.options.contains("settings_of_project")) {
    suite.timeout_s = hang_limit_in(output.settings).value_or(suite.timeout_s);
  }
}

/// xunit.v3 can have both hosts, which differ in their settings and in their rows. Options such as --filter-class are
/// for its own program.
void choose_host(Suite& suite, const ProjectOutput& output) {
  const bool is_native = output.uses_testing_platform ||
                         (output.project.empty() && chooses_testing_platform(output.assembly.parent_path()));
  const auto is_option = [](const std::string& argument) { return argument.starts_with('-'); };
  if (!is_native && std::ranges::none_of(suite.arguments, is_option)) suite.options["host"] = "vstest";
}

/// What the project file says counts unless the command line says otherwise.
void take_project_options(Suite& suite, const ProjectOutput& output) {
  suite.options["project"] = output.project.filename().string();
  if (!output.filter.empty()) suite.options["project_filter"] = output.filter;
  if (coverage_collector_named(split(output.collect + ";", ';').front()) != CoverageCollector::none)
    suite.options.try_emplace("collect", output.collect);
  if (!suite.options.contains("settings") && !output.settings.empty() &&
      open_module(output.assembly, true).reads_run_settings()) {
    suite.options["settings"] = output.settings.string();
    suite.options["settings_of_project"] = "true";
  }
  suite.environment.insert(output.environment.begin(), output.environment.end());
  if (output.setting_arguments.empty() && output.platform_arguments.empty()) return;
  const Strings& own =
      SuiteSetup(suite).module.protocol == Protocol::vstest ? output.setting_arguments : output.platform_arguments;
  suite.arguments.insert(suite.arguments.begin(), own.begin(), own.end());
}

/// Checks on the client all that can be, so that bad input is reported as that.
Suite suite_for(Suite suite, const ProjectOutput& output, const TargetOptions& options) {
  suite.target = output.assembly.string();
  suite.options.erase("properties");  // They are for the build alone, and may hold secrets.
  // `dotnet test` runs tests in their output folder, and they look for their files there.
  if (fs::weakly_canonical(suite.directory) == options.project)
    suite.directory = (output.directory.empty() ? output.assembly.parent_path() : output.directory).string();
  choose_host(suite, output);
  if (!options.settings.empty()) suite.options["settings"] = options.settings.string();
  if (!output.project.empty()) take_project_options(suite, output);
  const SuiteSetup setup(suite);
  refuse_unhonoured_settings(setup);
  const std::vector<fs::path> folders = extension_folders(setup, output);
  refuse_unused_extensions(setup, folders, output.collect);
  find_own_collector(suite, setup, folders);
  if (setup.module.protocol == Protocol::vstest) take_hang_limit(suite, output);
  // Only this pair runs tests in the order in which it is given them.
  const bool keeps_order = setup.module.protocol == Protocol::vstest && setup.module.framework == TestFramework::mstest;
  if (!suite.order.empty() && !keeps_order) suite.isolation = Isolation::test;
  return suite;
}

std::vector<Suite> expand(const Suite& asked, const TargetOptions& options) {
  Suite suite = asked;
  for (const auto& [name, value] : command_line_options().suite_options) {
    std::string& own = suite.options[name];
    own = name == "properties" ? join_lines(own, value) : value;
  }

  if (const auto assembly = assembly_behind(suite.target)) return {suite_for(suite, {.assembly = *assembly}, options)};
  if (!fs::is_directory(suite.target) && !is_project_or_solution(suite.target)) {
    throw InputError(suite.target + " is not a .NET assembly, project or solution");
  }

  const std::vector<ProjectOutput> outputs = build_test_projects(suite, options);
  std::vector<Suite> suites;
  for (const ProjectOutput& output : outputs) {
    suites.push_back(suite_for(suite, output, options));
    if (!suite.name.empty() && outputs.size() > 1) {
      suites.back().name += fmt::format("/{} ({})", output.assembly.stem().string(), output.framework);
    }
  }
  return suites;
}

void ship(const Suite& suite, Shipment& shipment) {
  const fs::path folder = fs::path(suite.target).parent_path();
  shipment.add_tree(may_ship_whole(folder, suite.files) ? folder : fs::path(suite.target));
  if (suite.options.contains("settings")) shipment.add(suite.options.at("settings"));
  if (suite.options.contains("collector_folder")) shipment.add_tree(suite.options.at("collector_folder"));
}

void probe_net_framework(Launcher& launcher, const StringMap& environment, muster::Attributes& attributes) {
  const std::string runtime = dotnet::net_framework_runtime(launcher, environment);
  if (!runtime.empty()) add_attribute(attributes, "dotnet_framework=" + runtime);
}

}  // namespace

Framework dotnet_framework() {
  return {.name = "dotnet",
          .options = {"configuration", "framework", "properties", "spread", "threads", "explicit", "target_platform"},
          .recognises = recognises,
          .expand = expand,
          .ship = ship,
          .make_runner = make_assembly_runner,
          .targets_are_assemblies = true,
          // Which tests are explicit, or left out by their settings, depends on what else is selected.
          .needs_selection = true,
          .probe = probe_net_framework};
}

}  // namespace muster
