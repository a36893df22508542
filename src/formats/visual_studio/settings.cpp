// .testsettings and .runsettings. The latter's LegacySettings have the shape of the former.

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "formats/visual_studio/data_collectors.h"
#include "formats/visual_studio/files.h"

namespace muster::visual_studio {
namespace {

constexpr Seconds default_script_timeout_s = 300;

/// A property's name is a mere label, such as "RAM > 16GB", but an attribute's name cannot hold an operator.
std::string requirement_for(const Setting& property) {
  const std::string label = property.required("name");
  std::string name = label;
  for (const auto& [sign, word] : StringMap{{">", "gt"}, {"<", "lt"}, {"=", "eq"}, {"!", "not"}}) {
    name = replace_all(std::move(name), sign, word);
  }
  if (name != label) property.note(fmt::format(R"(the agent property "{}" becomes the attribute "{}")", label, name));
  const std::string value = property.text("value");
  if (value.empty()) return name;
  return name + (value.find_first_of("=!<>") == 0 ? "= " : "=") + value;
}

class Reader {
 public:
  explicit Reader(PlanFile& result) : result_(result), plan_(result.plan) {}

  void read_test_settings(const Setting& root) {
    refuse_all_but(root,
                   {"name", "id", "abortRunOnError", "Description", "RemoteController", "Execution", "Deployment",
                    "Scripts", "NamingScheme", "CollectionOnlyAgents", "Properties"},
                   {"enableDefaultDataCollectors"});
    plan_.fail_fast |= root.flag("abortRunOnError").value_or(false);
    for (const Setting& controller : root.all("RemoteController")) result_.controller = controller.text("name");
    for (const Setting& naming : root.all("NamingScheme")) {
      if (!naming.flag("useDefault").value_or(true)) plan_.title = naming.text("baseName");
    }
    for (const Setting& roles : root.all("CollectionOnlyAgents")) read_collecting_roles(roles);
    for (const Setting& property : root.all("Properties/Property")) {
      const std::string name = property.required("name");
      if (name == "TestSettingsUIType") continue;  // The editor's own state.
      result_.change_suites([&](Suite& suite) { suite.parameters[name] = property.verbatim("value"); });
    }
    read_legacy_sections(root);
  }

  /// The sections that are not read here belong to the .NET runner and its adapters, which get the file itself.
  void read_run_settings(const Setting& root) {
    for (const Setting& limit : root.all("RunConfiguration/TestSessionTimeout")) {
      plan_.timeout_s = limit.milliseconds().value_or(plan_.timeout_s);
    }
    for (const Setting& processes : root.all("RunConfiguration/MaxCpuCount")) {
      result_.parallel = processes.count().value_or(result_.parallel);
    }
    for (const Setting& folder : root.all("RunConfiguration/ResultsDirectory")) {
      folder.note_no_equivalent("<ResultsDirectory>", "use --artifacts and --report");
    }
    for (const Setting& section : root.all("DataCollectionRunSettings")) add_collectors(section);

    check_host(root);
    find_dotnet_settings(root);

    bool legacy = false;
    for (const Setting& mode : root.all("MSTest/ForcedLegacyMode")) legacy = mode.flag().value_or(false);
    for (const std::string_view path : {"MSTest/SettingsFile", "LegacySettings"}) {
      for (const Setting& section : root.all(path)) {
        if (legacy) {
          read_forced_section(section);
        } else {
          section.note(fmt::format("<{}> has no effect without <ForcedLegacyMode>", section.name()));
        }
      }
    }
  }

 private:
  void refuse(const Setting& setting, const std::string& what) {
    result_.refusals.push_back(fmt::format("{}: {} has no equivalent", setting.place(), what));
  }

  /// One of another machine is kept as it is written.
  std::string path_in(const Setting& setting, const char* attribute = nullptr) {
    if (!setting.is_foreign_path(attribute)) return setting.path(attribute);
    result_.foreign_paths.push_back(
        fmt::format("{}: {} is a path on a Windows machine", setting.place(), setting.text(attribute)));
    result_.notes.push_back(result_.foreign_paths.back() + "; correct it in the plan");
    return setting.text(attribute);
  }

  /// The .NET runner honours the others, for the assemblies that they suit.
  void check_host(const Setting& root) {
    for (const Setting& version : root.all("RunConfiguration/TargetFrameworkVersion")) {
      if (contains(lower(version.text()), "uap")) refuse(version, "TargetFrameworkVersion " + version.text());
    }
    for (const Setting& platform : root.all("RunConfiguration/TargetPlatform")) {
      const Strings known{"", "x86", "x64", "arm64", "anycpu", "default"};
      if (std::ranges::count(known, lower(platform.text())) == 0) refuse(platform, "TargetPlatform " + platform.text());
    }
  }

  /// Whatever is neither understood nor known to be harmless may change a result.
  void refuse_all_but(const Setting& setting, Strings understood, const Strings& harmless = {}) {
    const Strings unknown = setting.parts_outside(understood);
    understood.insert(understood.end(), harmless.begin(), harmless.end());
    const Strings refused = setting.parts_outside(understood);
    for (const std::string& line : unknown) {
      (std::ranges::count(refused, line) > 0 ? result_.refusals : result_.notes).push_back(line);
    }
  }

  Strings requirements_of(const Setting& rule) {
    refuse_all_but(rule, {"name", "SelectionCriteria", "DataCollectors"});
    Strings requirements;
    for (const Setting& criteria : rule.all("SelectionCriteria")) {
      refuse_all_but(criteria, {"AgentProperty"});
      for (const Setting& property : criteria.all("AgentProperty")) requirements.push_back(requirement_for(property));
    }
    return requirements;
  }

  /// Visual Studio writes this section into every file. A web test is a run of its own, with its own settings.
  void read_test_types(const Setting& section) {
    refuse_all_but(section, {"UnitTestRunConfig"}, {"WebTestRunConfiguration"});
    for (const Setting& unit : section.all("UnitTestRunConfig")) {
      refuse_all_but(unit, {"testTypeId", "AssemblyResolution"});
      for (const Setting& resolution : unit.all("AssemblyResolution")) refuse_all_but(resolution, {"TestDirectory"});
    }
  }

  void find_dotnet_settings(const Setting& root) {
    for (const char* path :
         {"RunConfiguration/TestCaseFilter", "RunConfiguration/EnvironmentVariables", "TestRunParameters"}) {
      for (const Setting& setting : root.all(path)) {
        if (setting.text().empty() && setting.all().empty()) continue;
        result_.dotnet_settings.push_back(fmt::format("{}: <{}>", setting.place(), setting.name()));
      }
    }
    for (const Setting& section : root.all("GoogleTestAdapterSettings")) {
      result_.googletest_settings.push_back(fmt::format("{}: <{}>", section.place(), section.name()));
    }
  }

  void read_forced_section(const Setting& section) {
    if (section.name() == "LegacySettings") {
      refuse_all_but(section, {"Execution", "Deployment", "Scripts"});
      read_legacy_sections(section);
      return;
    }
    const std::string file = path_in(section);
    if (section.is_foreign_path()) return;
    if (!fs::is_regular_file(file)) section.fail("there is no file " + file, "correct or remove <SettingsFile>");
    read_test_settings(SettingsFile(file, {"TestSettings"}, result_.notes).root());
  }

  void read_legacy_sections(const Setting& parent) {
    for (const Setting& deployment : parent.all("Deployment")) read_deployment(deployment);
    for (const Setting& scripts : parent.all("Scripts")) {
      refuse_all_but(scripts, {"setupScript", "cleanupScript"});
      if (!scripts.text("setupScript").empty()) plan_.agent_scripts.setup = {path_in(scripts, "setupScript")};
      if (!scripts.text("cleanupScript").empty()) plan_.agent_scripts.cleanup = {path_in(scripts, "cleanupScript")};
      plan_.agent_scripts.timeout_s = default_script_timeout_s;
    }
    for (const Setting& execution : parent.all("Execution")) read_execution(execution);
  }

  void read_deployment(const Setting& deployment) {
    if (!deployment.flag("enabled").value_or(true)) return;
    refuse_all_but(deployment, {"enabled", "useDefaultDeploymentRoot", "userDeploymentRoot", "DeploymentItem"},
                   {"runDeploymentRoot"});
    if (!deployment.flag("useDefaultDeploymentRoot").value_or(true)) {
      deployment.note_no_equivalent("userDeploymentRoot", "items are copied to the folder where the tests run");
    }
    for (const Setting& item : deployment.all("DeploymentItem")) {
      const std::string source = path_in(item, "filename");
      item.at([&] { plan_.deployment.push_back({source, deployment_folder(item.text("outputDirectory"))}); });
    }
  }

  void read_execution(const Setting& execution) {
    refuse_all_but(execution, {"location", "hostProcessPlatform", "parallelTestCount", "Buckets", "Timeouts",
                               "AgentRule", "TestTypeSpecific", "Hosts"});
    for (const Setting& hosts : execution.all("Hosts")) refuse_all_but(hosts, {"skipUnhostableTests"});
    const std::string location = lower(execution.text("location"));
    if (!location.empty() && location != "local" && location != "remote") {
      execution.fail(fmt::format("location is \"{}\"", execution.text("location")), "write Local or Remote");
    }
    result_.remote |= location == "remote";
    if (equal_ignoring_case(execution.text("hostProcessPlatform"), "X86")) {
      result_.change_suites([](Suite& suite) { suite.options["target_platform"] = "x86"; });
    }
    result_.parallel = execution.count("parallelTestCount").value_or(result_.parallel);
    for (const Setting& buckets : execution.all("Buckets")) {
      buckets.note_all_but({"size"});
      plan_.slicing = {Slicing::bucket, buckets.count("size").value_or(0)};
    }
    for (const Setting& timeouts : execution.all("Timeouts")) read_timeouts(timeouts);
    for (const Setting& section : execution.all("TestTypeSpecific")) read_test_types(section);
    for (const Setting& rule : execution.all("AgentRule")) {
      for (const std::string& requirement : requirements_of(rule)) {
        result_.change_suites([&](Suite& suite) { suite.require.push_back(requirement); });
      }
      add_collectors(rule);
    }
  }

  void read_timeouts(const Setting& timeouts) {
    refuse_all_but(timeouts, {"runTimeout", "testTimeout", "scriptTimeout"},
                   {"agentNotRespondingTimeout", "deploymentTimeout"});
    plan_.timeout_s = timeouts.milliseconds("runTimeout").value_or(plan_.timeout_s);
    Scripts& scripts = plan_.agent_scripts;
    scripts.timeout_s = timeouts.milliseconds("scriptTimeout").value_or(scripts.timeout_s);
    if (const std::optional<Seconds> limit = timeouts.milliseconds("testTimeout")) {
      result_.change_suites([&](Suite& suite) { suite.timeout_s = *limit; });
    }
  }

  void add_collectors(const Setting& parent) {
    for (const Setting& collector : parent.all("DataCollectors/DataCollector")) {
      if (emulates_network(collector)) refuse(collector, "the data collector Network Emulation");
      if (analyses_test_impact(collector)) plan_.reuse = Reuse::on;
      if (const std::optional<Seconds> limit = hang_limit_of(collector)) {
        result_.change_suites([&](Suite& suite) { suite.timeout_s = *limit; });
      }
    }
    for (CollectorSettings& collector : read_data_collectors(parent, MachineUse::testing)) {
      add_collector(plan_.collectors, std::move(collector));
    }
  }

  void read_collecting_roles(const Setting& roles) {
    if (!roles.flag("enabled").value_or(true)) return;
    refuse_all_but(roles, {"enabled", "AgentRules"});
    for (const Setting& rule : roles.all("AgentRules/AgentRule")) {
      CollectingRole role{rule.required("name"), requirements_of(rule),
                          read_data_collectors(rule, MachineUse::watching)};
      if (role.collectors.empty()) {
        rule.note(fmt::format("the role {} collects nothing, so it is left out", role.name));
      } else {
        rule.at([&] { add_role(plan_, std::move(role)); });
      }
    }
  }

  PlanFile& result_;
  Plan& plan_;
};

}  // namespace

void apply_settings(const fs::path& file, PlanFile& plan) {
  const SettingsFile settings(file, {"RunSettings", "TestSettings"}, plan.notes);
  if (settings.root().name() == "TestSettings") {
    Reader(plan).read_test_settings(settings.root());
  } else {
    const fs::path path = folder_of(file) / file.filename();
    if (!plan.run_settings.empty() && plan.run_settings != path) {
      throw InputError(fmt::format("a run takes one .runsettings file, and has {} and {}", plan.run_settings.string(),
                                   path.string()),
                       "join them, or leave one out");
    }
    Reader(plan).read_run_settings(settings.root());
    plan.run_settings = path;
  }
}

}  // namespace muster::visual_studio
