#include "runners/dotnet/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/crypto.h"
#include "base/error.h"
#include "platform/files.h"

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

std::string settings_for(const SuiteSetup& setup, const fs::path& results, Request request, unsigned threads) {
  const TestModule& module = setup.module;
  RunSettings settings = setup.settings;
  // Muster acts on these itself, or says that it does not.
  for (const char* path :
       {"RunConfiguration.EnvironmentVariables", "RunConfiguration.TestCaseFilter",
        "RunConfiguration.TestSessionTimeout", "RunConfiguration.MaxCpuCount", "RunConfiguration.TreatNoTestsAsError",
        "RunConfiguration.TestAdaptersPaths", "DataCollectionRunSettings", "LoggerRunSettings", "LegacySettings",
        "MSTest.ForcedLegacyMode", "MSTest.SettingsFile"}) {
    settings.remove(path);
  }
  settings.set("RunConfiguration.ResultsDirectory", results.string());
  if (request == Request::run) limit_threads(module, settings, threads);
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

Strings platform_arguments(const SuiteSetup& setup, const fs::path& results, unsigned threads) {
  Strings arguments = setup.suite.arguments;
  const auto add_unless_given = [&](const std::string& option, const std::string& value) {
    if (std::ranges::find(arguments, option) == arguments.end()) arguments.insert(arguments.end(), {option, value});
  };
  add_unless_given("--results-directory", results.string());
  if (setup.module.framework == TestFramework::tunit) {
    add_unless_given("--maximum-parallel-tests", std::to_string(threads));
  } else if (setup.module.framework == TestFramework::xunit) {
    add_unless_given(threads == 1 ? "--parallel" : "--max-threads", threads == 1 ? "none" : std::to_string(threads));
    add_unless_given("--explicit", setup.only_explicit ? "only" : "off");
  }
  return arguments;
}

}  // namespace

SuiteSetup::SuiteSetup(Suite given, const fs::path& settings_file)
    : suite(std::move(given)), module(open_module(suite.target, !settings_file.empty())), settings(settings_file) {
  if (suite.options.contains("threads")) threads = parse_threads(suite.options.at("threads"));
  if (suite.options.contains("explicit")) only_explicit = parse_explicit(suite.options.at("explicit"));
  for (const auto& [name, value] : suite.parameters) settings.set_parameter(name, value);
  if (module.protocol == Protocol::vstest) {
    for (const std::string& argument : suite.arguments) settings.apply_argument(argument);
  }
}

platform::Command Launch::command(const fs::path& program, const Strings& program_arguments) const {
  Strings words = command_line(launcher, module, program, environment);
  words.insert(words.end(), program_arguments.begin(), program_arguments.end());
  return {.arguments = std::move(words), .directory = directory, .environment = environment};
}

Launch prepare_launch(const SuiteSetup& setup, const Slot& slot, Request request, unsigned threads) {
  const fs::path results = slot.scratch / "TestResults";
  Launch launch{.launcher = slot.launcher,
                .module = setup.module,
                .settings_xml = settings_for(setup, results, request, threads),
                .directory = setup.suite.directory,
                .environment = slot.environment};
  for (const auto& [name, value] : setup.settings.environment()) launch.environment[name] = value;
  if (setup.module.protocol == Protocol::vstest) return launch;

  launch.environment.try_emplace("TESTINGPLATFORM_TELEMETRY_OPTOUT", "1");
  if (setup.module.framework == TestFramework::tunit) {
    // Each host would write a report of its own part of the run.
    for (const char* report : {"HTML_REPORTER", "JSON_REPORT", "JUNIT_REPORTER", "GITHUB_REPORTER"}) {
      launch.environment.try_emplace(std::string("TUNIT_DISABLE_") + report, "true");
    }
  }
  launch.arguments = platform_arguments(setup, results, threads);
  if (setup.module.reads_run_settings()) {
    const fs::path file = slot.scratch / "host.runsettings";
    platform::write_private_file(file, launch.settings_xml);
    launch.arguments.insert(launch.arguments.end(), {"--settings", file.string()});
  }
  return launch;
}

void refuse_unhonoured_settings(const SuiteSetup& setup, const fs::path& file) {
  for (const char* path : {"RunConfiguration.TestSessionTimeout", "MSTest.SettingsFile", "LegacySettings"}) {
    if (!setup.suite.options.contains("settings_of_project") || !setup.settings.has(path)) continue;
    throw InputError(
        fmt::format("{}: {} concerns the whole run, so a project's settings cannot hold it", file.string(), path),
        "pass this file with --settings");
  }
  for (const std::string& folder : split(setup.settings.get("RunConfiguration.TestAdaptersPaths"), ';')) {
    if (trim(folder).empty()) continue;
    std::error_code absent;
    const fs::path place = file.parent_path() / replace_all(std::string(trim(folder)), "\\", "/");
    for (const fs::directory_entry& entry : fs::directory_iterator(place, absent)) {
      const fs::path name = entry.path().filename();
      if (!is_adapter(name) || fs::exists(setup.module.folder() / name)) continue;
      throw InputError(fmt::format("{}: TestAdaptersPaths is not searched, so the tests of {} would be left out",
                                   file.string(), name.string()),
                       "add the adapter's package to the project, which puts it in the output folder");
    }
  }
}

Strings unhonoured_settings(const SuiteSetup& setup) {
  Strings notes;
  // What concerns the whole run is taken only from the run's own settings file.
  if (setup.suite.options.contains("settings_of_project")) {
    for (const std::string& what : setup.settings.enabled_collectors()) {
      notes.push_back(fmt::format("\"{}\" in the project's run settings applies only with --settings", what));
    }
  }
  for (const std::string& section : setup.settings.sections()) {
    if (section == "LoggerRunSettings") {
      notes.emplace_back("the loggers in the run settings are not started; --report writes TRX, JUnit and HTML");
    } else if (!setup.module.reads_run_settings() && section != "RunConfiguration" && section != "LegacySettings" &&
               section != "DataCollectionRunSettings") {
      notes.push_back(fmt::format("its framework reads no run settings, so <{}> has no effect", section));
    }
  }
  return notes;
}

}  // namespace muster::dotnet
