#include "client/plan/plan_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include <span>
#include "client/desk/variables.h"
#include "client/plan/sharding.h"
#include "client/plan/targets.h"
#include "client/run_labels.h"
#include "files/glob.h"
#include "formats/collector_settings.h"
#include "formats/visual_studio/command_line.h"
#include "reports/console.h"

namespace muster::client {
namespace {

constexpr const char* default_plan_file = "muster.toml";

Strings runner_options() {
  std::set<std::string> keys;
  for (const Framework& framework : frameworks()) keys.insert(framework.options.begin(), framework.options.end());
  return {keys.begin(), keys.end()};
}

bool is_plan_file(const std::string& target) {
  const fs::path path(target);
  return lower(path.extension().string()) == ".toml" && path.filename() != "pyproject.toml";
}

/// Takes the plan file, if there is one, out of `targets`. A lone folder that holds one stands for it.
std::optional<fs::path> take_plan_file(Strings& targets) {
  if (std::ranges::count_if(targets, is_plan_file) > 1) throw InputError("a run takes one plan file");
  if (const auto named = std::ranges::find_if(targets, is_plan_file); named != targets.end()) {
    fs::path file = *named;
    targets.erase(named);
    return file;
  }
  fs::path implied = (fs::path(targets.empty() ? "." : targets.front()) / default_plan_file).lexically_normal();
  std::error_code not_a_folder;
  for (const std::string& target : targets.size() > 1 ? targets : Strings()) {
    const fs::path own = fs::path(target) / default_plan_file;
    if (!fs::exists(own, not_a_folder) || fs::equivalent(target, ".", not_a_folder)) continue;
    throw InputError(fmt::format("{} has a plan, which a run of several targets would leave out", target),
                     "run that folder by itself, or name the tests in it");
  }
  if (targets.size() > 1 || !fs::exists(implied, not_a_folder)) return std::nullopt;
  targets.clear();
  return implied;
}

void append(Strings& list, const Strings& more) { list.insert(list.end(), more.begin(), more.end()); }

void override_suite(SuiteRequest& request, const PlanOptions& options) {
  Suite& suite = request.suite;
  pass_variables(suite, request.passed_variables);
  append(suite.arguments, options.arguments);
  append(suite.require, options.require);
  for (const std::string& pattern : options.files) suite.files.push_back(resolve_path(fs::current_path(), pattern));
  if (options.timeout) suite.timeout_s = parse_duration(*options.timeout);
  if (options.isolate) suite.isolation = isolation_named(*options.isolate);
  for (const std::string& axis : options.matrix) set_axis(request.matrix, axis);
  append(request.matrix.environment_only, options.environment_only);
  if (!options.configurations.empty() && !request.matrix.named.empty()) {
    request.matrix.axes[configuration_name_key] = options.configurations;
  }
}

void check_configurations(const Strings& asked, const std::vector<SuiteRequest>& requests) {
  std::set<std::string> names;
  for (const SuiteRequest& request : requests) {
    for (const Configuration& named : request.matrix.named) names.insert(named.values.at(configuration_name_key));
  }
  for (const std::string& name : asked) {
    if (!names.contains(name))
      throw InputError("the plan has no configuration named " + name, suggestion(name, {names.begin(), names.end()}));
  }
}

/// The command line may narrow a suite down to no configuration, as a filter may. The plan itself may not.
void check_matrix(const SuiteRequest& request) {
  if (!expand(request.matrix).empty()) return;
  throw InputError(
      fmt::format("{}{}no configuration is left to run in", request.place, request.place.empty() ? "" : ": "),
      "correct `matrix`, `exclude` or `configurations`");
}

void override_slicing(SlicePolicy& slicing, const PlanOptions& options) {
  if (options.slice) slicing = {slicing_named(*options.slice)};
  slicing.size = options.slice_size.value_or(slicing.size);
  if (options.slice_time) slicing.time_s = parse_duration(*options.slice_time);
  if (slicing.size > 0 && slicing.mode != Slicing::count && slicing.mode != Slicing::bucket) {
    throw InputError("a slice size needs --slice count or --slice bucket");
  }
  if (slicing.time_s > 0 && slicing.mode != Slicing::time) throw InputError("a slice time needs --slice time");
}

void override_reuse(Plan& plan, const PlanOptions& options) {
  if (options.changed) plan.reuse = Reuse::on;
  if (options.unchanged_too) plan.reuse = Reuse::off;
  if (plan.reuse == Reuse::off && (options.audit || !options.records.empty()))
    throw InputError(fmt::format("{} goes with --changed", options.audit ? "--audit" : "--records"), "add --changed");
  if (plan.reuse == Reuse::off) return;
  if (options.audit) plan.reuse = Reuse::audit;
  if (!options.records.empty()) plan.records_folder = resolve_path(fs::current_path(), options.records);
  plan.is_ci = is_in_ci();
}

void override_plan(Plan& plan, const PlanOptions& options) {
  plan.purpose = options.dry_run ? Purpose::dry_run : Purpose::run;
  plan.filter = options.filter.value_or(plan.filter);
  plan.project = options.project.value_or(plan.project);
  plan.priority = options.priority.value_or(plan.priority);
  plan.fail_fast |= options.fail_fast;
  plan.every_agent |= options.every_agent;
  plan.retry = {options.retries.value_or(plan.retry.retries), options.retry_budget.value_or(plan.retry.budget),
                plan.retry.fail_on_flaky || options.fail_on_flaky};
  plan.repeat = options.repeat;
  plan.minimum_tests = options.minimum_tests.value_or(plan.minimum_tests);
  if (options.wait) plan.wait_s = parse_duration(*options.wait);
  for (const std::string& filter : options.quarantine) plan.rules.push_back({.filter = filter, .quarantine = true});
  for (const Rule& rule : plan.rules) {
    // As from an unset variable. It would select every test, and turn any run green.
    if (rule.quarantine && trim(rule.filter).empty()) throw InputError("a quarantine needs a filter that is not empty");
  }
  override_slicing(plan.slicing, options);
  override_reuse(plan, options);
  if (options.shard) plan.shard = parse_shard(*options.shard);
  for (const std::string& file : options.timings) add_timings(plan.timings, file);
  for (const std::string& text : options.collect) add_collector(plan.collectors, parse_collector(text));
  plan.virtual_displays |= options.xvfb;
}

void limit_parallel_tests(Plan& plan, std::uint32_t most) {
  if (most == 0) return;
  plan.rules.push_back({.constraints = {.locks = {{fmt::format("{} at once", most), LockScope::agent, most}}}});
}

void check_files(const Plan& plan) {
  for (const DeploymentItem& item : plan.deployment) {
    if (!fs::exists(item.source))
      throw InputError("there is no deployment item " + item.source, "correct or remove it");
  }
  for (const std::string& pattern : plan.agent_scripts.inputs) {
    if (glob(pattern).empty()) throw InputError("no file matches " + pattern, "correct or remove it in `setup_inputs`");
  }
  for (const Strings& words : {plan.agent_scripts.setup, plan.agent_scripts.cleanup}) {
    const bool is_missing = words.size() == 1 && is_within(words[0], plan.directory) && !fs::exists(words[0]);
    if (is_missing) throw InputError("there is no script " + words[0], "correct or remove it");
  }
}

/// Naming a target twice, as overlapping patterns do, must not run its tests twice.
bool is_repeat(const Suite& suite, const Suite& earlier) {
  return suite.tests.empty() && suite.target == earlier.target && suite.name == earlier.name &&
         suite.arguments == earlier.arguments && suite.environment == earlier.environment &&
         suite.options == earlier.options && suite.require == earlier.require && suite.order == earlier.order &&
         suite.runner == earlier.runner && suite.directory == earlier.directory &&
         suite.parameters == earlier.parameters && suite.timeout_s == earlier.timeout_s &&
         suite.isolation == earlier.isolation && suite.files == earlier.files &&
         suite.preinstalled == earlier.preinstalled &&
         std::ranges::equal(suite.configurations, earlier.configurations, {}, &Configuration::values,
                            &Configuration::values);
}

/// False unless one session can run both. That is named after the folder that holds all its targets.
bool join_suite(Suite& earlier, const Suite& suite, const fs::path& project) {
  const auto join = framework_named(suite.runner).join;
  if (join == nullptr) return false;
  Suite alike = suite;
  alike.target = earlier.target;
  alike.name = earlier.name;
  alike.options = earlier.options;
  if (!is_repeat(alike, earlier) || !earlier.order.empty() || !join(earlier, suite)) return false;
  if (earlier.name == suite.name) return true;
  fs::path common = earlier.name == "." ? project : project / earlier.name;
  while (!is_within(suite.target, common) && common.has_relative_path()) common = common.parent_path();
  earlier.name = name_for(common, project);
  return true;
}

bool reads_parameters(const Suite& suite) { return suite.runner == "dotnet"; }

[[noreturn]] void refuse_parameters(const std::string& place) {
  throw InputError(place + ": `parameters` is for .NET tests, and there are none",
                   "hand the values to other tests with `env`");
}

std::string title_of(const Plan& plan) {
  std::set<std::string> names;
  for (const Suite& suite : plan.suites) names.insert(suite.name);
  if (names.empty()) return "no suites";
  const std::string& first = plan.suites.front().name;
  const std::string title = first == "." ? fs::path(plan.suites.front().target).filename().string() : first;
  return names.size() == 1 ? title : fmt::format("{} and {} more", title, names.size() - 1);
}

}  // namespace

Project make_plan(const PlanOptions& options) {
  Strings targets = options.targets;
  Strings settings = take_settings_files(targets);
  if (!options.settings.empty()) settings.push_back(options.settings);
  const std::optional<fs::path> file = take_plan_file(targets);
  const fs::path here = fs::current_path();
  PlanFile asked = file ? read_plan_file(*file, runner_options()) : PlanFile();
  if (!file) asked.defaults.suite.directory = here.string();
  apply_visual_studio_files(settings, targets, asked);
  Project project{std::move(asked.plan), file ? folder_of(*file) : here, asked.remote, asked.controller,
                  asked.same_paths,      asked.sets_up_only_agents};
  Plan& plan = project.plan;
  plan.directory = project.folder.string();
  override_plan(plan, options);
  plan.filter = asked.filter_with(plan.filter);
  limit_parallel_tests(plan, asked.parallel);
  check_files(plan);
  validate(plan);

  if (targets.empty() && asked.suites.empty()) targets.push_back(project.folder.string());
  const std::size_t suites_of_the_plan = asked.suites.size();
  for (const std::string& target : targets) {
    // What follows a file's name in a node id is no path.
    const std::size_t part = std::min(target.find("::"), target.size());
    asked.suites.emplace_back(asked.defaults).suite.target =
        resolve_path(here, target.substr(0, part)) + target.substr(part);
  }
  check_configurations(options.configurations, asked.suites);
  for (SuiteRequest& request : asked.suites) {
    check_matrix(request);
    override_suite(request, options);
  }

  const TargetOptions target_options{!options.no_build, asked.run_settings, print_error_text, project.folder,
                                     &plan.builds};
  std::size_t first_to_join = 0;
  bool has_all_suites = true;
  for (std::size_t index = 0; index < asked.suites.size(); ++index) {
    // The matches of one pattern may share a session, as may all the targets of the command line.
    if (index <= suites_of_the_plan) first_to_join = plan.suites.size();
    const SuiteRequest& request = asked.suites[index];
    std::vector<Suite> suites = resolve_targets(request, project.folder, target_options);
    has_all_suites &= !suites.empty();
    if (!suites.empty() && request.suite.parameters != asked.defaults.suite.parameters &&
        std::ranges::none_of(suites, reads_parameters))
      refuse_parameters(request.place);
    for (Suite& suite : suites) {
      const auto takes_it = [&](Suite& earlier) { return join_suite(earlier, suite, project.folder); };
      if (std::ranges::any_of(std::span(plan.suites).subspan(first_to_join), takes_it)) continue;
      if (std::ranges::none_of(plan.suites, [&](const Suite& earlier) { return is_repeat(suite, earlier); })) {
        plan.suites.push_back(std::move(suite));
      }
    }
  }
  if (plan.suites.empty()) throw InputError("--matrix and --configuration leave no configuration to run in");
  if (plan.title.empty()) plan.title = title_of(plan);
  check_visual_studio_files(plan, asked);
  if (has_all_suites && !asked.defaults.suite.parameters.empty() && std::ranges::none_of(plan.suites, reads_parameters))
    refuse_parameters(file ? file->string() : join(settings, ", "));
  for (const std::string& note : asked.notes) print_error_text("note: " + note);
  validate(plan);
  return project;
}

}  // namespace muster::client
