#include "formats/plan_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "formats/collector_settings.h"
#include "formats/toml_table.h"
#include "formats/visual_studio/files.h"
#include "model/plan/attributes.h"
#include "model/plan/filter.h"

namespace muster {
namespace {

constexpr std::int32_t large = 1'000'000'000;

Strings operator+(Strings left, const Strings& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// [run], [[suite]] and [[test]] all have these.
Strings suite_keys() {
  return {"timeout",    "isolate", "require",  "files",          "unneeded_files", "env",
          "matrix",     "exclude", "env_only", "configurations", "preinstalled",   "directory",
          "parameters", "spread",  "pass_env", "target_platform"};
}

/// As TomlTable::allow, with the remedy for a key that earlier versions had.
void allow_keys(const TomlTable& table, const Strings& known) {
  for (const auto& [old, now] : StringMap{{"minimum_tests", "min_tests"}, {"environment_only", "env_only"}}) {
    if (table.has(old) && std::ranges::count(known, now) > 0)
      table.fail(old, old + " has been renamed", "write " + now);
  }
  if (table.has("controller")) {
    table.fail("controller", "a plan does not name a controller",
               "remove the line: a run goes to the controller of `muster login` or MUSTER_TOKEN");
  }
  table.allow(known);
}

Strings constraint_keys() { return {"lock", "uses", "alone", "slots"}; }

Strings requirements_in(const TomlTable& table) {
  Strings requirements = table.texts("require");
  table.at("require", [&] {
    for (const std::string& text : requirements) static_cast<void>(Requirement(text));
  });
  return requirements;
}

std::string filter_in(const TomlTable& table) {
  std::string filter = table.text("filter").value_or("");
  table.at("filter", [&] { static_cast<void>(Filter(filter)); });
  return filter;
}

std::uint32_t count_in(const TomlTable& table, const std::string& key, std::int32_t least, std::int32_t most) {
  return static_cast<std::uint32_t>(table.integer(key, least, most).value_or(0));
}

/// A value is never quoted, since it may be a secret.
Strings variable_names_in(const TomlTable& table, const std::string& key) {
  Strings names = table.texts(key);
  for (const std::string& name : names) {
    if (name.empty() || name.find_first_of("=* ") != std::string::npos)
      table.fail(key, key + " takes the exact names of variables", "leave out any value or pattern");
  }
  return names;
}

class Reader {
 public:
  Reader(const fs::path& file, Strings runner_options)
      : root_(TomlTable::load(file)),
        name_(file.filename().string()),
        folder_(folder_of(file)),
        runner_options_(std::move(runner_options)) {}

  PlanFile read() {
    root_.allow({"run", "suite", "test", "rule", "resource", "configuration", "role", "deploy"});
    for (const TomlTable& table : root_.tables("resource")) read_resource(table);
    for (const TomlTable& table : root_.tables("configuration")) read_configuration(table);
    result_.defaults.suite.directory = folder_.string();
    result_.defaults.matrix.named = configurations_;
    if (const std::optional<TomlTable> run = root_.table("run")) read_run(*run);
    for (const TomlTable& table : root_.tables("suite")) read_suite(table);
    for (const TomlTable& table : root_.tables("test")) read_test(table);
    for (const TomlTable& table : root_.tables("rule")) read_rule(table);
    for (const TomlTable& table : root_.tables("role")) read_role(table);
    for (const TomlTable& table : root_.tables("deploy")) read_deployment_item(table);
    return std::move(result_);
  }

 private:
  void read_resource(const TomlTable& table) {
    table.allow({"name", "count", "per"});
    table.require("name");
    const std::string per = table.text("per").value_or("lab");
    if (per != "lab" && per != "agent") table.fail("per", "per must be \"lab\" or \"agent\"");
    const Lock lock{table.text("name").value_or(""), per == "lab" ? LockScope::lab : LockScope::agent,
                    std::max(count_in(table, "count", 1, large), 1U)};
    if (!resources_.emplace(lock.name, lock).second) table.fail("name", "there are two resources named " + lock.name);
  }

  void read_configuration(const TomlTable& table) {
    table.allow({"name", "values", "require"});
    table.require("name");
    const std::string name = table.text("name").value_or("");
    if (std::ranges::count(configuration_names_, name) > 0)
      table.fail("name", "there are two configurations named " + name);
    configuration_names_.push_back(name);
    configurations_.push_back({table.text_table("values"), requirements_in(table)});
    configurations_.back().values[configuration_name_key] = name;
  }

  void read_run(const TomlTable& table) {
    allow_keys(table, suite_keys() +
                          Strings{"filter",       "project",       "priority",       "fail_fast",  "retries",
                                  "retry_budget", "fail_on_flaky", "slice",          "slice_size", "slice_time",
                                  "wait",         "min_tests",     "every_agent",    "title",      "remote",
                                  "settings",     "run_timeout",   "parallel",       "setup",      "cleanup",
                                  "setup_once",   "cleanup_once",  "script_timeout", "collect",    "xvfb"} +
                          Strings{"same_paths", "secrets", "setup_inputs", "setup_outputs", "setup_on", "changed"});
    // First, so that the keys beside it win.
    if (const auto file = table.text("settings")) {
      table.at("settings", [&] { visual_studio::apply_settings(resolve_path(folder_, *file), result_); });
    }
    read_shared(table, result_.defaults);
    Plan& plan = result_.plan;
    plan.filter = filter_in(table);
    plan.project = table.text("project").value_or("");
    plan.priority = table.integer("priority", -large, large).value_or(0);
    plan.fail_fast = table.flag("fail_fast").value_or(plan.fail_fast);
    if (const auto changed = table.flag("changed")) plan.reuse = *changed ? Reuse::on : Reuse::off;
    plan.retry = {count_in(table, "retries", 0, 100), count_in(table, "retry_budget", 1, large),
                  table.flag("fail_on_flaky").value_or(false)};
    if (const auto slice = table.text("slice")) table.at("slice", [&] { plan.slicing = {slicing_named(*slice)}; });
    if (table.has("slice_size")) plan.slicing.size = count_in(table, "slice_size", 1, large);
    plan.slicing.time_s = table.duration("slice_time").value_or(0);
    plan.wait_s = table.duration("wait").value_or(0);
    plan.minimum_tests = count_in(table, "min_tests", 0, large);
    plan.every_agent = table.flag("every_agent").value_or(false);
    plan.title = table.text("title").value_or(plan.title);
    plan.timeout_s = table.duration("run_timeout").value_or(plan.timeout_s);
    plan.virtual_displays = table.flag("xvfb").value_or(false);
    result_.remote = table.flag("remote").value_or(result_.remote);
    if (table.has("parallel")) result_.parallel = count_in(table, "parallel", 0, large);
    read_scripts(table, "", plan.agent_scripts);
    plan.run_scripts.timeout_s = plan.agent_scripts.timeout_s;
    read_scripts(table, "_once", plan.run_scripts);
    read_set_up_keys(table, plan.agent_scripts);
    read_collectors(table, MachineUse::testing, plan.collectors);
    result_.same_paths = table.flag("same_paths").value_or(true);
    plan.secrets = variable_names_in(table, "secrets");
  }

  void read_set_up_keys(const TomlTable& table, Scripts& scripts) {
    for (const std::string key : {"setup_inputs", "setup_outputs", "setup_on"}) {
      if (table.has(key) && scripts.setup.empty()) table.fail(key, key + " has no `setup`", "add one, or remove this");
    }
    for (const std::string& pattern : table.texts("setup_inputs"))
      scripts.inputs.push_back(resolve_path(folder_, pattern));
    for (const std::string& written : table.texts("setup_outputs")) {
      const fs::path output = scripts.outputs.emplace_back(resolve_path(folder_, written));
      if (output == folder_ || !is_within(output, folder_))
        table.fail("setup_outputs", written + " is not inside the plan's folder",
                   "write a relative path without \"..\"");
    }
    const std::string place = table.text("setup_on").value_or("all");
    if (place != "all" && place != "agents") table.fail("setup_on", R"(setup_on must be "all" or "agents")");
    result_.sets_up_only_agents = place == "agents";
  }

  Strings command_in(const TomlTable& table, const std::string& key) const {
    Strings words = table.texts(key);
    if (words.empty() || trim(words.front()).empty()) table.fail(key, key + " is empty");
    if (!table.is_list(key)) table.at(key, [&] { words = script_words(folder_, words.front()); });
    return words;
  }

  void read_scripts(const TomlTable& table, const std::string& suffix, Scripts& scripts) const {
    if (table.has("setup" + suffix)) scripts.setup = command_in(table, "setup" + suffix);
    if (table.has("cleanup" + suffix)) scripts.cleanup = command_in(table, "cleanup" + suffix);
    scripts.timeout_s = table.duration("script_timeout").value_or(scripts.timeout_s);
  }

  CollectorSettings read_collector(const TomlTable& table, MachineUse use) const {
    table.require("kind");
    CollectorSettings settings{table.text("kind").value_or("")};
    for (const std::string& key : table.keys()) {
      if (key == "kind") continue;
      const bool is_list = key == "path" || key == "unit" || key == "tool";
      const Strings items = is_command_option(key) ? command_in(table, key)
                            : is_list              ? table.texts(key)
                                                   : Strings{table.text(key).value_or("")};
      settings.options[key] = join(items, {&option_separator, 1});
    }
    table.at("kind", [&] { check_collector(settings, use); });
    return settings;
  }

  void read_collectors(const TomlTable& table, MachineUse use, std::vector<CollectorSettings>& collectors) const {
    for (const auto& item : table.names_or_tables("collect")) {
      if (const auto* name = std::get_if<std::string>(&item)) {
        table.at("collect", [&] { check_collector({*name}, use); });
        add_collector(collectors, {*name});
      } else {
        add_collector(collectors, read_collector(std::get<TomlTable>(item), use));
      }
    }
  }

  void read_role(const TomlTable& table) {
    table.allow({"name", "require", "collect"});
    table.require("name");
    CollectingRole role{table.text("name").value_or(""), requirements_in(table)};
    read_collectors(table, MachineUse::watching, role.collectors);
    if (role.collectors.empty()) table.fail("collect", "this role collects nothing", R"(add collect = ["counters"])");
    table.at("name", [&] { add_role(result_.plan, std::move(role)); });
  }

  void read_deployment_item(const TomlTable& table) {
    table.allow({"from", "to"});
    table.require("from");
    DeploymentItem item{resolve_path(folder_, table.text("from").value_or(""))};
    const std::string to = table.text("to").value_or("");
    table.at("to", [&] { item.folder = deployment_folder(to); });
    result_.plan.deployment.push_back(std::move(item));
  }

  void read_shared(const TomlTable& table, SuiteRequest& request) const {
    Suite& suite = request.suite;
    suite.timeout_s = table.duration("timeout").value_or(suite.timeout_s);
    if (table.has("spread")) suite.options.erase("spread");
    if (table.flag("spread").value_or(false)) suite.options["spread"] = "true";
    if (const auto name = table.text("target_platform")) {
      if (*name != "x86" && *name != "x64" && *name != "arm64")
        table.fail("target_platform", "there is no such platform", R"(write "x86", "x64" or "arm64")");
      suite.options["target_platform"] = *name;
    }
    suite.preinstalled = table.flag("preinstalled").value_or(suite.preinstalled);
    if (const auto name = table.text("isolate")) table.at("isolate", [&] { suite.isolation = isolation_named(*name); });
    if (const auto directory = table.text("directory")) suite.directory = resolve_path(folder_, *directory);
    suite.require = suite.require + requirements_in(table);
    for (const std::string& pattern : table.texts("files")) suite.files.push_back(resolve_path(folder_, pattern));
    for (const std::string& pattern : table.texts("unneeded_files"))
      suite.options[unneeded_files_option] += resolve_path(folder_, pattern) + "\n";
    for (const auto& [name, value] : table.text_table("env")) suite.environment[name] = value;
    request.passed_variables = request.passed_variables + variable_names_in(table, "pass_env");
    for (const auto& [name, value] : table.text_table("parameters")) suite.parameters[name] = value;
    read_matrix(table, request.matrix);
  }

  void read_matrix(const TomlTable& table, Matrix& matrix) const {
    if (const std::optional<TomlTable> axes = table.table("matrix")) {
      for (const std::string& key : axes->keys()) {
        matrix.axes[key] = axes->texts(key);
        if (matrix.axes[key].empty()) axes->fail(key, key + " has no values");
      }
    }
    if (table.has("configurations")) matrix.named.clear();
    for (const std::string& name : table.texts("configurations")) {
      const auto found = std::ranges::find(configuration_names_, name);
      if (found == configuration_names_.end()) {
        table.fail("configurations", "there is no [[configuration]] named " + name,
                   suggestion(name, configuration_names_));
      }
      matrix.named.push_back(configurations_[static_cast<std::size_t>(found - configuration_names_.begin())]);
    }
    for (const TomlTable& excluded : table.tables("exclude")) matrix.exclude.push_back(excluded.text_table());
    matrix.environment_only = matrix.environment_only + table.texts("env_only");
  }

  Constraints read_constraints(const TomlTable& table) const {
    Constraints constraints{.slots = std::max(count_in(table, "slots", 1, 4096), 1U),
                            .alone = table.flag("alone").value_or(false)};
    for (const std::string& name : table.texts("lock")) {
      const auto declared = resources_.find(name);
      constraints.locks.push_back(declared != resources_.end() ? declared->second : Lock{name});
    }
    if (const std::optional<TomlTable> uses = table.table("uses")) {
      for (const std::string& name : uses->keys()) {
        const auto declared = resources_.find(name);
        if (declared == resources_.end())
          uses->fail(name, "there is no [[resource]] named " + name, "declare it with its count");
        Lock& lock = constraints.locks.emplace_back(declared->second);
        lock.amount = count_in(*uses, name, 1, static_cast<std::int32_t>(lock.capacity));
      }
    }
    return constraints;
  }

  void read_suite(const TomlTable& table) {
    allow_keys(table, suite_keys() + Strings{"target", "name", "runner", "args", "order", "continue_after_failure"} +
                          runner_options_);
    if (!table.has("runner")) table.require("target");
    SuiteRequest& request = result_.suites.emplace_back(result_.defaults);
    read_shared(table, request);
    request.place = table.place("target");
    request.suite.target = resolve_path(folder_, table.text("target").value_or("."));
    request.suite.name = table.text("name").value_or("");
    request.suite.runner = table.text("runner").value_or("");
    request.suite.arguments = table.texts("args");
    request.suite.order = table.texts("order");
    request.suite.continue_after_failure = table.flag("continue_after_failure").value_or(false);
    if (std::set(request.suite.order.begin(), request.suite.order.end()).size() < request.suite.order.size()) {
      table.fail("order", "a test is named twice", "a test has one verdict in a run");
    }
    for (const std::string& key : runner_options_) {
      if (table.has(key) && key != "spread") request.suite.options[key] = join(table.texts(key), "\n");
    }
    // A command's words may hold line breaks, so each ends with a NUL.
    if (table.has("command") && table.is_list("command"))
      request.suite.options["command"] = join(table.texts("command"), {"\0", 1}) + '\0';
  }

  void read_test(const TomlTable& table) {
    allow_keys(table, suite_keys() + constraint_keys() + Strings{"name", "command", "categories"});
    table.require("name");
    table.require("command");
    TestCase test{.name = table.text("name").value_or("")};
    if (test.name.empty() || !test_names_.insert(test.name).second) {
      table.fail("name", fmt::format("each [[test]] needs a name of its own, and \"{}\" is not one", test.name));
    }
    const Strings words = table.texts("command");
    if (words.empty() || words.front().empty()) table.fail("command", "the command is empty");
    test.selector = join(table.is_list("command") ? words : Strings{"sh", "-c", words.front()}, {"\0", 1});
    for (const std::string& category : table.texts("categories")) test.properties.push_back({"TestCategory", category});
    const auto is_present = [&](const std::string& key) { return table.has(key); };
    if (std::ranges::any_of(constraint_keys(), is_present)) test.constrain() = read_constraints(table);

    SuiteRequest request = result_.defaults;
    read_shared(table, request);
    // Tests that differ only in their commands share a suite, which keeps a long plan cheap.
    const bool is_plain = std::ranges::none_of(suite_keys(), is_present);
    if (!is_plain || !plain_tests_) {
      request.place = table.place();
      request.suite.name = name_;
      request.suite.runner = "command";
      result_.suites.push_back(std::move(request));
      if (is_plain) plain_tests_ = result_.suites.size() - 1;
    }
    result_.suites[is_plain ? plain_tests_.value_or(0) : result_.suites.size() - 1].suite.tests.push_back(
        std::move(test));
  }

  void read_rule(const TomlTable& table) {
    table.allow(constraint_keys() + Strings{"filter", "require", "timeout", "quarantine", "reuse"});
    table.require("filter");
    Rule rule{filter_in(table), read_constraints(table), table.flag("quarantine").value_or(false)};
    rule.constraints.require = requirements_in(table);
    rule.constraints.is_never_reused = !table.flag("reuse").value_or(true);
    rule.constraints.timeout_s = table.duration("timeout").value_or(0);
    if (table.has("timeout") && rule.constraints.timeout_s == 0)
      table.fail("timeout", "a rule's timeout must be over 0");
    result_.plan.rules.push_back(std::move(rule));
  }

  TomlTable root_;
  std::string name_;
  fs::path folder_;
  Strings runner_options_;
  std::map<std::string, Lock> resources_;
  std::vector<Configuration> configurations_;
  Strings configuration_names_;
  std::set<std::string> test_names_;
  std::optional<std::size_t> plain_tests_;
  PlanFile result_;
};

}  // namespace

PlanFile read_plan_file(const fs::path& file, const Strings& runner_options) {
  return Reader(file, runner_options).read();
}

std::string resolve_path(const fs::path& base, const std::string& written) {
  const fs::path path = (base / replace_all(written, "\\", "/")).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).string();
}

fs::path folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file).parent_path()); }

std::string deployment_folder(const std::string& written) {
  std::string folder = fs::path(resolve_path({}, written)).generic_string();
  if (folder.empty() || folder == ".") return {};
  if (!is_plain_relative_path(folder) || contains(folder, ":")) {
    throw InputError(fmt::format("the output folder {} is not inside the tests' folder", written),
                     "write a relative path without \"..\"");
  }
  return folder;
}

Strings script_words(const fs::path& folder, const std::string& text) {
  const std::string file = resolve_path(folder, text);
  std::error_code not_a_path;
  if (fs::is_regular_file(file, not_a_path)) return {file};
  // An absolute path may well be on the agents alone.
  if (contains(text, "/") && !text.starts_with('/') && text.find_first_of(" \t\n$~:;|&<>") == std::string::npos) {
    throw InputError("there is no script " + text, "a path starts at the plan file's folder");
  }
  return {"sh", "-c", text};
}

void add_collector(std::vector<CollectorSettings>& collectors, CollectorSettings added) {
  const auto is_same = [&](const CollectorSettings& other) {
    return other.kind == added.kind && other.options == added.options;
  };
  if (std::ranges::none_of(collectors, is_same)) collectors.push_back(std::move(added));
}

void add_role(Plan& plan, CollectingRole role) {
  // An imported plan repeats the roles of the settings file that it still names.
  for (CollectingRole& same : plan.roles) {
    if (same.name != role.name || same.require != role.require) continue;
    for (CollectorSettings& collector : role.collectors) add_collector(same.collectors, std::move(collector));
    return;
  }
  if (role.name.empty() || std::ranges::count(plan.roles, role.name, &CollectingRole::name) > 0) {
    throw InputError(fmt::format("each role needs a name of its own, and \"{}\" is not one", role.name));
  }
  plan.roles.push_back(std::move(role));
}

void PlanFile::change_suites(const std::function<void(Suite&)>& change) {
  change(defaults.suite);
  for (SuiteRequest& request : suites) change(request.suite);
}

std::string PlanFile::filter_with(const std::string& filter) const {
  if (playlists.empty() || std::ranges::count(playlists, "") > 0) return filter;
  const std::string listed = join(playlists, "|");
  return trim(filter).empty() ? listed : fmt::format("({})&({})", filter, listed);
}

}  // namespace muster
