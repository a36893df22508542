#include "client/plan/dotnet_options.h"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "base/error.h"
#include "client/desk/variables.h"
#include "runners/dotnet/build/coverage_settings.h"
#include "runners/dotnet/build/projects.h"

namespace muster::client {
namespace {

void take_dotnet_project(PlanOptions& options) {
  if (!options.project) return;
  std::error_code absent;
  const fs::path path = *options.project;
  // A bare name is that of a project in the lab, even if a folder here has it too.
  const bool is_project_folder =
      path.has_parent_path() && fs::is_directory(path, absent) && !dotnet::projects_in(path).empty();
  if (dotnet::is_project_or_solution(path) || is_project_folder)
    options.targets.push_back(*std::exchange(options.project, std::nullopt));
}

/// Only a plan file can name configurations.
bool may_have_plan_file(const Strings& targets) {
  std::error_code absent;
  const auto is_plan = [&](const fs::path& target) {
    return target.extension() == ".toml" || fs::exists(target / "muster.toml", absent);
  };
  return targets.empty() ? is_plan(".") : std::ranges::any_of(targets, is_plan);
}

StringMap take_dotnet_options(PlanOptions& options) {
  if (options.configurations.size() == 1 && !options.build_configuration && !may_have_plan_file(options.targets)) {
    options.build_configuration = std::exchange(options.configurations, {}).front();
  }
  StringMap taken;
  if (options.build_configuration) taken["configuration"] = *options.build_configuration;
  if (options.target_framework) taken["framework"] = *options.target_framework;
  if (!options.build_properties.empty()) taken["properties"] = join(options.build_properties, "\n");
  std::erase_if(options.collect, [&](const std::string& request) {
    if (dotnet::coverage_collector_named(request.substr(0, request.find(';'))) == dotnet::CoverageCollector::none)
      return false;
    if (!taken.try_emplace("collect", request).second)
      throw InputError("a run takes one .NET coverage collector", "leave one out");
    return true;
  });
  return taken;
}

void settle_dotnet_options(Plan& plan, const StringMap& dotnet_options) {
  if (!dotnet_options.empty() && std::ranges::count(plan.suites, "dotnet", &Suite::runner) == 0) {
    const auto& [name, value] = *dotnet_options.begin();
    if (name == "configuration")
      throw InputError(
          fmt::format("the plan has no configuration named {}, and no .NET project to build with it", value),
          "leave the option out");
    throw InputError(
        fmt::format("--{} is for .NET tests, and this run has none", name == "properties" ? "property" : name),
        name == "collect" ? "use --collect coverage" : "leave it out");
  }
  if (std::ranges::all_of(plan.suites, [](const Suite& suite) { return suite.options.contains("collector_folder"); })) {
    std::erase_if(plan.collectors, [](const CollectorSettings& collector) { return collector.kind == "coverage"; });
  }
}

}  // namespace

Project make_plan_with_dotnet_options(PlanOptions options) {
  take_dotnet_project(options);
  const StringMap taken = take_dotnet_options(options);
  dotnet::command_line_options() = {taken, !options.no_restore};
  if (options.spread) dotnet::command_line_options().suite_options["spread"] = "true";
  const StringMap variables = read_variables(options.variables);
  Project project = make_plan(options);
  settle_dotnet_options(project.plan, taken);
  set_variables(project.plan, variables);
  return project;
}

}  // namespace muster::client
