#include "formats/plan_writer.h"

#include "formats/collector_settings.h"
#include "formats/toml_writer.h"

namespace muster {
namespace {

std::string collector_text(const CollectorSettings& collector) {
  if (collector.options.empty()) return toml_text(collector.kind);
  TomlWriter keys;
  keys.text("kind", collector.kind);
  for (const auto& [name, value] : collector.options) {
    const Strings items = split(value, option_separator);
    if (items.size() > 1) {
      keys.texts(name, items);
    } else {
      keys.raw(name, toml_text(value));
    }
  }
  return keys.in_line();
}

std::string path_from(const fs::path& folder, const fs::path& path) {
  return path.empty() ? "" : path.lexically_proximate(folder).generic_string();
}

/// A list, since text that names no file would be taken for a line of shell.
Strings script_from(const fs::path& folder, const Strings& words) {
  return words.empty() ? Strings() : Strings{"./" + path_from(folder, words.front())};
}

TomlWriter run_keys(const PlanFile& asked, const fs::path& folder) {
  const Plan& plan = asked.plan;
  TomlWriter keys;
  keys.text("title", plan.title);
  keys.flag("remote", asked.remote);

  keys.text("settings", path_from(folder, asked.run_settings));
  keys.text("filter", asked.filter_with(plan.filter));
  keys.texts("require", asked.defaults.suite.require);
  keys.table("parameters", asked.defaults.suite.parameters);
  if (const StringMap& options = asked.defaults.suite.options; options.contains("target_platform"))
    keys.text("target_platform", options.at("target_platform"));
  keys.duration("timeout", asked.defaults.suite.timeout_s, default_timeout_s);
  keys.duration("run_timeout", plan.timeout_s);
  keys.flag("fail_fast", plan.fail_fast);
  keys.flag("changed", plan.reuse != Reuse::off);
  keys.number("parallel", asked.parallel);
  if (plan.slicing.mode == Slicing::bucket) keys.text("slice", "bucket");
  keys.number("slice_size", plan.slicing.size);
  keys.texts("setup", script_from(folder, plan.agent_scripts.setup));
  keys.texts("cleanup", script_from(folder, plan.agent_scripts.cleanup));
  keys.duration("script_timeout", plan.agent_scripts.timeout_s, default_timeout_s);
  keys.list("collect", plan.collectors, collector_text);
  return keys;
}

}  // namespace

std::string plan_file_text(const PlanFile& asked, const fs::path& folder) {
  std::string text;
  const auto add = [&](const std::string& heading, const TomlWriter& keys) {
    text += (text.empty() ? "" : "\n") + heading + "\n" + keys.in_lines();
  };
  for (const std::string& note : asked.notes) text += "# " + printable_line(note) + "\n";
  add("[run]", run_keys(asked, folder));
  for (const SuiteRequest& request : asked.suites) {
    const Suite& suite = request.suite;
    add("[[suite]]", TomlWriter()
                         .text("name", suite.name)
                         .text("target", path_from(folder, suite.target))
                         .texts("order", suite.order)
                         .flag("continue_after_failure", suite.continue_after_failure));
  }
  for (const DeploymentItem& item : asked.plan.deployment) {
    add("[[deploy]]", TomlWriter().text("from", path_from(folder, item.source)).text("to", item.folder));
  }
  for (const CollectingRole& role : asked.plan.roles) {
    add("[[role]]", TomlWriter()
                        .text("name", role.name)
                        .texts("require", role.require)
                        .list("collect", role.collectors, collector_text));
  }
  return text;
}

}  // namespace muster
