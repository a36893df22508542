#include "runners/dotnet/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/crypto.h"
#include "base/error.h"
#include "platform/files.h"
#include "runners/dotnet/build/json_config.h"
#include "runners/dotnet/build/runtime.h"

namespace muster::dotnet {
namespace {

unsigned parse_threads(const std::string& text) {
  constexpr double most = 4096;
  const double count = parse_number(text).value_or(0);
  if (count < 1 || count > most || count != std::floor(count)) {
    throw InputError(fmt::format("`threads` is \"{}\"", text), "give a whole number from 1 to 4096");
  }
  return static_cast<unsigned>(count);
}

bool parse_explicit(const std::string& text) {
  if (text != "skip" && text != "only") {
    throw InputError(fmt::format("`explicit` is \"{}\"", text), R"(write "skip" or "only")");
  }
  return text == "only";
}

XunitExplicit read_xunit_explicit(const SuiteSetup& setup) {
  if (setup.module.framework != TestFramework::xunit || setup.only_explicit) return XunitExplicit::off;
  std::string mode = setup.settings.get("xUnit.Explicit");
  if (setup.module.protocol == Protocol::testing_platform) {
    const std::string named = setup.argument_after("--config-file");
    const fs::path file =
        named.empty() ? setup.module.beside(".testconfig.json") : fs::path(setup.suite.directory) / named;
    mode = setup.argument_after("--explicit");
    if (mode.empty()) mode = value_at(read_json_config(file), "xunit.explicit");
  }
  if (equal_ignoring_case(mode, "on")) return XunitExplicit::on;
  return equal_ignoring_case(mode, "only") ? XunitExplicit::only : XunitExplicit::off;
}

void limit_mstest_threads(const TestModule& module, RunSettings& settings, unsigned threads) {
  // Writing a number of workers would switch parallelism on for a suite that never asked for it.
  bool asked = !settings.get("MSTest.Parallelize").empty();
  for (const Attribute& attribute : module.assembly.attributes) {
    if (!attribute.type.name.ends_with(".ParallelizeAttribute")) continue;
    asked = true;
    if (settings.get("MSTest.Parallelize.Scope").empty()) {
      settings.set("MSTest.Parallelize.Scope", attribute.value_of("Scope") == "1" ? "MethodLevel" : "ClassLevel");
    }
  }
  settings.set(asked ? "MSTest.Parallelize.Workers" : "RunConfiguration.DisableParallelization",
               asked ? std::to_string(threads) : "true");
}

void limit_threads(const TestModule& module, RunSettings& settings, unsigned threads) {
  if (threads == 1) {
    settings.set("RunConfiguration.DisableParallelization", "true");
    settings.remove("NUnit.NumberOfTestWorkers");  // NUnit refuses to have both.
  } else if (module.framework == TestFramework::mstest) {
    limit_mstest_threads(module, settings, threads);
  } else if (module.framework == TestFramework::nunit) {
    settings.set("NUnit.NumberOfTestWorkers", std::to_string(threads));
  } else if (module.framework == TestFramework::xunit) {
    settings.set("xUnit.MaxParallelThreads", std::to_string(threads));
  }
}

std::string settings_for(const SuiteSetup& setup, const fs::path& results, Request request,
                         std::optional<unsigned> threads) {
  const TestModule& module = setup.module;
  RunSettings settings = setup.settings;
  // Muster acts on these itself, or says that it does not.
  for (const char* path : {"RunConfiguration.EnvironmentVariables", "RunConfiguration.TestCaseFilter",
                           "RunConfiguration.TestSessionTimeout", "RunConfiguration.MaxCpuCount",
                           "RunConfiguration.TreatNoTestsAsError", "RunConfiguration.TestAdaptersPaths",
                           "LoggerRunSettings", "LegacySettings", "MSTest.ForcedLegacyMode", "MSTest.SettingsFile"}) {
    settings.remove(path);
  }
  settings.set("RunConfiguration.ResultsDirectory", results.string());
  if (threads) limit_threads(module, settings, *threads);
  if (request != Request::list && setup.collector != CoverageCollector::none) {
    prepare_collector(settings, setup.paths.locate(setup.option("collector_folder")), setup.paths.in_place());
  } else {
    settings.remove("DataCollectionRunSettings");
  }
  if (module.framework == TestFramework::nunit) {
    if (request >= Request::run_some || !setup.scope.filter.empty() || !setup.own_filter().empty())
      settings.remove("NUnit.Where");
    if (request == Request::load_some) settings.set("NUnit.PreFilter", "true");
    // Beyond this many tests the adapter would drop the selection, and run them all.
    settings.set("NUnit.AssemblySelectLimit", "2000000000");
  }
  if (module.protocol == Protocol::vstest) {
    // Only in design mode does xUnit list a test with what it needs to run it alone.
    settings.set("RunConfiguration.DesignMode", request == Request::list ? "true" : "false");
    settings.set("RunConfiguration.CollectSourceInformation", "false");
    const std::string target = module.target_framework();
    if (!target.empty()) settings.set("RunConfiguration.TargetFrameworkVersion", target);
  }
  if (module.framework == TestFramework::nunit && settings.get("NUnit.RandomSeed").empty()) {
    // [Random] values are part of a test's name, so every host of one build must draw the same.
    const int seed = std::stoi(sha256(read_file(module.file)).substr(0, 7), nullptr, 16);
    settings.set("NUnit.RandomSeed", std::to_string(seed));
  }
  return settings.xml();
}

/// The extensions that watch a run would write their files for a listing too, or refuse it.
Strings without_extensions(const Strings& arguments) {
  Strings kept;
  bool is_dropped = false;
  for (const std::string& argument : arguments) {
    const auto starts = [&](const char* option) { return argument.starts_with(option); };
    if (starts("--"))
      is_dropped =
          std::ranges::any_of(std::array{"--coverage", "--coverlet", "--report-", "--crashdump", "--hangdump"}, starts);
    if (!is_dropped) kept.push_back(argument);
  }
  return kept;
}

Strings platform_arguments(const SuiteSetup& setup, const fs::path& results, Request request,
                           std::optional<unsigned> threads) {
  Strings arguments = request == Request::list ? without_extensions(setup.suite.arguments) : setup.suite.arguments;
  const auto add_unless_given = [&](const std::string& option, const std::string& value) {
    if (setup.argument_after(option).empty()) arguments.insert(arguments.end(), {option, value});
  };
  add_unless_given("--results-directory", results.string());
  if (setup.module.framework == TestFramework::tunit && threads) {
    add_unless_given("--maximum-parallel-tests", std::to_string(*threads));
  } else if (setup.module.framework == TestFramework::xunit) {
    if (threads)
      add_unless_given(threads == 1 ? "--parallel" : "--max-threads", threads == 1 ? "none" : std::to_string(*threads));
    // In server mode, xunit.v3 3 would otherwise run the explicit tests of a whole assembly.
    if (setup.xunit_explicit == XunitExplicit::off)
      add_unless_given("--explicit", setup.only_explicit ? "only" : "off");
  }
  return arguments;
}

/// VSTest lets the settings decide, and otherwise the assembly.
std::string host_architecture(const RunSettings& settings, const TestModule& module) {
  const std::string asked = lower(settings.get("RunConfiguration.TargetPlatform"));
  return asked.empty() || asked == "anycpu" || asked == "default" ? module.assembly.architecture : asked;
}

}  // namespace

SuiteSetup::SuiteSetup(Suite given, PathMap agent_paths, RunScope run_scope)
    : suite(std::move(given)),
      paths(std::move(agent_paths)),
      scope(std::move(run_scope)),
      settings(option("settings").empty() ? fs::path() : paths.locate(option("settings"))),
      module(open_module(suite.target, option("host") == "vstest" || !option("settings").empty() ||
                                           !option("collect").empty() || !option("project_filter").empty())) {
  if (suite.options.contains("threads")) threads = parse_threads(suite.options.at("threads"));
  if (suite.options.contains("explicit")) only_explicit = parse_explicit(suite.options.at("explicit"));
  for (const auto& [name, value] : suite.parameters) settings.set_parameter(name, value);
  if (module.protocol == Protocol::vstest) {
    for (const std::string& argument : suite.arguments) settings.apply_argument(argument);
  }
  if (!option("collect").empty()) enable_collector(settings, option("collect"));
  if (!option("collector_folder").empty()) collector = coverage_collector_in(settings);
  // coverlet rewrites the assemblies for one host at a time.
  spread = option("spread") == "true" && collector == CoverageCollector::none;
  if (!option("target_platform").empty()) settings.set("RunConfiguration.TargetPlatform", option("target_platform"));
  architecture = host_architecture(settings, module);
  xunit_explicit = read_xunit_explicit(*this);
}

std::string SuiteSetup::argument_after(const std::string& name) const {
  for (auto argument = suite.arguments.begin(); argument != suite.arguments.end(); ++argument) {
    if (*argument == name && argument + 1 != suite.arguments.end()) return *(argument + 1);
    if (argument->starts_with(name + "=") || argument->starts_with(name + ":"))
      return argument->substr(name.size() + 1);
  }
  return {};
}

bool SuiteSetup::has_argument(std::string_view start) const {
  return std::ranges::any_of(suite.arguments, [&](const std::string& argument) { return argument.starts_with(start); });
}

std::string SuiteSetup::own_filter() const {
  const std::string of_settings = settings.get("RunConfiguration.TestCaseFilter");
  const std::string of_project = scope.filter.empty() ? option("project_filter") : "";
  return of_settings.empty() || of_project.empty() ? of_settings + of_project
                                                   : fmt::format("({})&({})", of_settings, of_project);
}

platform::Command Launch::command(const Strings& protocol_arguments) const {
  Strings words = host_command_line(launcher, module, architecture, environment);
  words.insert(words.end(), protocol_arguments.begin(), protocol_arguments.end());
  words.insert(words.end(), arguments.begin(), arguments.end());
  StringMap variables = environment;
  if (!module.needs_net_framework()) point_to_dotnet(words.front(), architecture, variables);
  return {.arguments = std::move(words), .directory = directory, .environment = std::move(variables)};
}

Launch prepare_launch(const SuiteSetup& setup, const Slot& slot, Request request, std::optional<unsigned> threads) {
  const fs::path results = slot.scratch / "TestResults";
  Launch launch{.launcher = slot.launcher,
                .module = setup.module,
                .architecture = setup.architecture,
                .settings_xml = settings_for(setup, results, request, threads),
                .directory = setup.suite.directory,
                .environment = slot.environment};
  for (const auto& [name, value] : setup.settings.environment()) launch.environment[name] = value;
  if (setup.module.protocol == Protocol::vstest) {
    // Without a domain of the tests' own, the host itself must read their app.config.
    if (setup.module.needs_net_framework() &&
        equal_ignoring_case(setup.settings.get("RunConfiguration.DisableAppDomain"), "true")) {
      launch.arguments = {"--testsourcepath", setup.module.file.string()};
    }
    return launch;
  }

  launch.environment.try_emplace("TESTINGPLATFORM_TELEMETRY_OPTOUT", "1");
  // Profiling for the compiler's sake slows the server's busy code down, and gains nothing in unoptimised tests.
  if (setup.module.is_debug_build() && !setup.module.needs_net_framework() &&
      !platform::file_holds(setup.module.beside(".runtimeconfig.json"), "TieredPGO")) {
    launch.environment.try_emplace("DOTNET_TieredPGO", "0");
  }
  if (setup.module.framework == TestFramework::tunit) {
    // Each host would write a report of its own part of the run.
    for (const char* report : {"HTML_REPORTER", "JSON_REPORT", "JUNIT_REPORTER", "GITHUB_REPORTER"}) {
      launch.environment.try_emplace(std::string("TUNIT_DISABLE_") + report, "true");
    }
  }
  launch.arguments = platform_arguments(setup, results, request, threads);
  if (setup.module.reads_run_settings()) {
    const fs::path file = slot.scratch / "host.runsettings";
    platform::write_private_file(file, launch.settings_xml);
    launch.arguments.insert(launch.arguments.end(), {"--settings", file.string()});
  }
  return launch;
}

}  // namespace muster::dotnet
