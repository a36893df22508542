#include "runners/dotnet/settings_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "formats/visual_studio/data_collectors.h"
#include "model/plan/filter.h"
#include "runners/dotnet/arrange/nunit_where.h"

namespace muster::dotnet {
namespace {

/// `dotnet test` gives each target framework of a project its own, so the setting counts only for a bare assembly.
void refuse_other_framework(const SuiteSetup& setup, const fs::path& file) {
  const std::string version = setup.settings.get("RunConfiguration.TargetFrameworkVersion");
  if (version.empty() || !setup.option("project").empty()) return;
  const std::string name = lower(version);
  const bool is_net_framework = name.starts_with("framework3") || name.starts_with("framework4") ||
                                name.starts_with(".netframework") || name.starts_with("net3") ||
                                name.starts_with("net4");
  if (is_net_framework == setup.module.needs_net_framework() && !contains(name, "uap")) return;
  const std::string platform = setup.settings.get("RunConfiguration.TargetPlatform");
  throw InputError(
      fmt::format("{}: TargetFrameworkVersion asks for a host for {}{}, which cannot run {}", file.string(), version,
                  platform.empty() ? "" : " with TargetPlatform " + platform, setup.module.title()),
      "remove the setting, since each assembly names its own framework");
}

/// The first enabled data collector that is neither Microsoft's nor Muster's. Empty if there is none.
std::string custom_collector_in(const SuiteSetup& setup, const std::string& collect) {
  if (setup.module.protocol != Protocol::vstest) return {};
  Strings names = setup.settings.enabled_collectors();
  if (!collect.empty()) names.push_back(collect.substr(0, collect.find(';')));
  const auto custom = std::ranges::find_if_not(names, visual_studio::is_known_collector);
  return custom != names.end() ? *custom : "";
}

/// VSTest looks for data collectors in files with this ending.
bool may_be_custom_collector(const fs::path& file) {
  const std::string name = lower(file.string());
  return name.ends_with("collector.dll") && !name.starts_with("microsoft.") && !name.starts_with("coverlet.");
}

}  // namespace

void refuse_unhonoured_settings(const SuiteSetup& setup) {
  const fs::path file = setup.option("settings");
  const Filter checked(setup.own_filter());
  if (setup.module.framework == TestFramework::nunit) parse_nunit_where(setup.settings.get("NUnit.Where"));
  refuse_other_framework(setup, file);
  for (const char* path : {"RunConfiguration.TestSessionTimeout", "MSTest.SettingsFile", "LegacySettings"}) {
    if (!setup.suite.options.contains("settings_of_project") || !setup.settings.has(path)) continue;
    throw InputError(
        fmt::format("{}: {} concerns the whole run, so a project's settings cannot hold it", file.string(), path),
        "pass this file with --settings");
  }
}

void refuse_unused_extensions(const SuiteSetup& setup, const std::vector<fs::path>& folders,
                              const std::string& collect) {
  const std::string collector = custom_collector_in(setup, collect);
  for (const fs::path& folder : folders) {
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      const fs::path name = entry.path().filename();
      if (is_adapter(name) && !fs::exists(setup.module.folder() / name)) {
        throw InputError(fmt::format("adapters are not searched for in {}, so the tests of {} would be left out",
                                     folder.string(), name.string()),
                         "add the adapter's package to the project, which puts it in the output folder");
      }
      // It can set the host's variables, and fail the run. One that is not there can do neither.
      if (!collector.empty() && may_be_custom_collector(name)) {
        throw InputError(
            fmt::format("Muster does not start the data collector \"{}\" of {}, and results may depend on it",
                        collector, entry.path().string()),
            "if they do not, give it enabled=\"false\" in the run settings, or take it out of VSTestCollect");
      }
    }
  }
}

Strings unhonoured_settings(const SuiteSetup& setup) {
  Strings notes;
  // What concerns the whole run is taken only from the run's own settings file.
  if (setup.suite.options.contains("settings_of_project")) {
    for (const std::string& what : setup.settings.enabled_collectors()) {
      if (coverage_collector_named(what) != CoverageCollector::none) continue;
      notes.push_back(fmt::format("\"{}\" in the project's run settings collects only with --settings", what));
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
