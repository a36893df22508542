// .testsettings and .runsettings. The latter's LegacySettings have the shape of the former.

#include <fmt/core.h>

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

Strings requirements_of(const Setting& rule) {
  rule.note_all_but({"name", "SelectionCriteria", "DataCollectors"});
  Strings requirements;
  for (const Setting& criteria : rule.all("SelectionCriteria")) {
    criteria.note_all_but({"AgentProperty"});
    for (const Setting& property : criteria.all("AgentProperty")) requirements.push_back(requirement_for(property));
  }
  return requirements;
}

class Reader {
 public:
  explicit Reader(PlanFile& result) : result_(result), plan_(result.plan) {}

  void read_test_settings(const Setting& root) {
    root.note_all_but({"name", "id", "abortRunOnError", "Description", "RemoteController", "Execution", "Deployment",
                       "Scripts", "NamingScheme", "CollectionOnlyAgents", "Properties"});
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
  void read_forced_section(const Setting& section) {
    if (section.name() == "LegacySettings") {
      section.note_all_but({"Execution", "Deployment", "Scripts"});
      read_legacy_sections(section);
      return;
    }
    const std::string file = section.path();
    if (!fs::is_regular_file(file)) section.fail("there is no file " + file, "correct or remove <SettingsFile>");
    read_test_settings(SettingsFile(file, {"TestSettings"}, result_.notes).root());
  }

  void read_legacy_sections(const Setting& parent) {
    for (const Setting& deployment : parent.all("Deployment")) read_deployment(deployment);
    for (const Setting& scripts : parent.all("Scripts")) {
      scripts.note_all_but({"setupScript", "cleanupScript"});
      if (!scripts.text("setupScript").empty()) plan_.agent_scripts.setup = {scripts.path("setupScript")};
      if (!scripts.text("cleanupScript").empty()) plan_.agent_scripts.cleanup = {scripts.path("cleanupScript")};
      plan_.agent_scripts.timeout_s = default_script_timeout_s;
    }
    for (const Setting& execution : parent.all("Execution")) read_execution(execution);
  }

  void read_deployment(const Setting& deployment) {
    if (!deployment.flag("enabled").value_or(true)) return;
    deployment.note_all_but({"enabled", "useDefaultDeploymentRoot", "userDeploymentRoot", "DeploymentItem"});
    if (!deployment.flag("useDefaultDeploymentRoot").value_or(true)) {
      deployment.note_no_equivalent("userDeploymentRoot", "items are copied to the folder where the tests run");
    }
    for (const Setting& item : deployment.all("DeploymentItem")) {
      const std::string source = item.path("filename");
      item.at([&] { plan_.deployment.push_back({source, deployment_folder(item.text("outputDirectory"))}); });
    }
  }

  void read_execution(const Setting& execution) {
    execution.note_all_but({"location", "hostProcessPlatform", "parallelTestCount", "Buckets", "Timeouts", "AgentRule",
                            "TestTypeSpecific"});
    const std::string location = lower(execution.text("location"));
    if (!location.empty() && location != "local" && location != "remote") {
      execution.fail(fmt::format("location is \"{}\"", execution.text("location")), "write Local or Remote");
    }
    result_.remote |= location == "remote";
    if (equal_ignoring_case(execution.text("hostProcessPlatform"), "X86")) {
      execution.note_no_equivalent("hostProcessPlatform=\"X86\"", "tests run in the agent's own architecture");
    }
    result_.parallel = execution.count("parallelTestCount").value_or(result_.parallel);
    for (const Setting& buckets : execution.all("Buckets")) {
      buckets.note_all_but({"size"});
      plan_.slicing = {Slicing::bucket, buckets.count("size").value_or(0)};
    }
    for (const Setting& timeouts : execution.all("Timeouts")) read_timeouts(timeouts);
    for (const Setting& section : execution.all("TestTypeSpecific")) section.note_all_but({});
    for (const Setting& rule : execution.all("AgentRule")) {
      for (const std::string& requirement : requirements_of(rule)) {
        result_.change_suites([&](Suite& suite) { suite.require.push_back(requirement); });
      }
      add_collectors(rule);
    }
  }

  void read_timeouts(const Setting& timeouts) {
    timeouts.note_all_but({"runTimeout", "testTimeout", "scriptTimeout"});
    plan_.timeout_s = timeouts.milliseconds("runTimeout").value_or(plan_.timeout_s);
    Scripts& scripts = plan_.agent_scripts;
    scripts.timeout_s = timeouts.milliseconds("scriptTimeout").value_or(scripts.timeout_s);
    if (const std::optional<Seconds> limit = timeouts.milliseconds("testTimeout")) {
      result_.change_suites([&](Suite& suite) { suite.timeout_s = *limit; });
    }
  }

  void add_collectors(const Setting& parent) {
    for (CollectorSettings& collector : read_data_collectors(parent, Post::testing)) {
      add_collector(plan_.collectors, std::move(collector));
    }
  }

  void read_collecting_roles(const Setting& roles) {
    if (!roles.flag("enabled").value_or(true)) return;
    roles.note_all_but({"enabled", "AgentRules"});
    for (const Setting& rule : roles.all("AgentRules/AgentRule")) {
      CollectingRole role{rule.required("name"), requirements_of(rule), read_data_collectors(rule, Post::watching)};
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
    Reader(plan).read_run_settings(settings.root());
    plan.run_settings = folder_of(file) / file.filename();
  }
}

}  // namespace muster::visual_studio
