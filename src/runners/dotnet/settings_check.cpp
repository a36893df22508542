#include "runners/dotnet/settings_check.h"

#include <fmt/core.h>

#include "base/error.h"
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
      if (coverage_collector_named(what) != CoverageCollector::none) continue;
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
