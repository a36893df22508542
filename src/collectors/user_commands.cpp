#include "collectors/user_commands.h"

#include "formats/collector_settings.h"

namespace muster::collectors {
namespace {

bool is_file(const fs::path& path) {
  std::error_code not_a_path;
  return fs::is_regular_file(path, not_a_path);
}

void ship_command(const Strings& words, const fs::path& project, Shipment& shipment) {
  if (words.empty()) return;
  // A script beside a settings file may lie outside the project.
  if (is_absolute_on_client(words[0]) && is_file(words[0]) && !platform::is_system_path(words[0])) {
    shipment.add_program(words[0]);
  }
  const bool is_shell_line = words.size() == 3 && words[1] == "-c";
  for (const std::string& word : is_shell_line ? split(words[2], ' ') : words) {
    const fs::path file = (project / word).lexically_normal();
    if (!is_within(file, project) || !is_file(file)) continue;
    // A virtual environment's programs lead to this machine's interpreter.
    if (!is_file(file.parent_path().parent_path() / "pyvenv.cfg")) shipment.add_program(file);
  }
}

void ship_collectors(const std::vector<CollectorSettings>& collectors, const fs::path& project, Shipment& shipment) {
  for (const CollectorSettings& collector : collectors) {
    for (const auto& [name, value] : collector.options) {
      if (is_command_option(name)) ship_command(list_option_of(collector, name), project, shipment);
    }
  }
}

}  // namespace

void ship_plan_files(const Plan& plan, Shipment& shipment) {
  for (const DeploymentItem& item : plan.deployment) shipment.add_matches(item.source);
  for (const Scripts& scripts : {plan.agent_scripts, plan.run_scripts}) {
    ship_command(scripts.setup, plan.directory, shipment);
    ship_command(scripts.cleanup, plan.directory, shipment);
  }
  ship_collectors(plan.collectors, plan.directory, shipment);
  for (const CollectingRole& role : plan.roles) ship_collectors(role.collectors, plan.directory, shipment);
}

Strings localise_command(Strings words, const PathMap& paths) {
  for (std::string& word : words) {
    word =
        is_absolute_on_client(word) && is_file(paths.locate(word)) ? paths.locate(word).string() : paths.rewrite(word);
  }
  return words;
}

}  // namespace muster::collectors
