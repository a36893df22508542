#include "runners/dotnet/dotnet.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "model/filter.h"
#include "runners/dotnet/assembly_runner.h"
#include "runners/dotnet/build/projects.h"
#include "runners/dotnet/launch.h"

namespace muster {
namespace {

using namespace dotnet;

bool recognises(const fs::path& target) {
  if (fs::is_directory(target)) return !projects_in(target).empty();
  const std::optional<fs::path> assembly = assembly_behind(target);
  return assembly ? holds_tests(*assembly) : is_project_or_solution(target);
}

/// Checks on the client all that can be, so that bad input is reported as that.
Suite suite_for(Suite suite, const fs::path& assembly, const fs::path& settings, const fs::path& project) {
  suite.target = assembly.string();
  // `dotnet test` runs tests in their output folder, and they look for their files there.
  if (fs::weakly_canonical(suite.directory) == project) suite.directory = assembly.parent_path().string();
  if (!settings.empty()) suite.options["settings"] = settings.string();
  const SuiteSetup setup(suite, settings);
  refuse_unhonoured_settings(setup, settings);
  const Filter checked(setup.settings.get("RunConfiguration.TestCaseFilter"));
  // Only this pair runs tests in the order in which it is given them.
  const bool keeps_order = setup.module.protocol == Protocol::vstest && setup.module.framework == TestFramework::mstest;
  if (!suite.order.empty() && !keeps_order) suite.isolation = Isolation::test;
  return suite;
}

std::vector<Suite> expand(const Suite& suite, const TargetOptions& options) {
  if (const auto assembly = assembly_behind(suite.target))
    return {suite_for(suite, *assembly, options.settings, options.project)};
  if (!fs::is_directory(suite.target) && !is_project_or_solution(suite.target)) {
    throw InputError(suite.target + " is not a .NET assembly, project or solution");
  }

  const std::vector<ProjectOutput> outputs = build_test_projects(suite, options);
  std::vector<Suite> suites;
  for (const ProjectOutput& output : outputs) {
    fs::path settings = options.settings;
    if (settings.empty() && !output.settings.empty() && open_module(output.assembly, false).reads_run_settings()) {
      settings = output.settings;
    }
    Suite part = suite;
    if (settings != options.settings) part.options["settings_of_project"] = "true";
    suites.push_back(suite_for(std::move(part), output.assembly, settings, options.project));
    if (!suite.name.empty() && outputs.size() > 1) {
      suites.back().name += fmt::format("/{} ({})", output.assembly.stem().string(), output.framework);
    }
  }
  return suites;
}

void ship(const Suite& suite, Shipment& shipment) {
  const fs::path folder = fs::path(suite.target).parent_path();
  shipment.add_tree(may_ship_whole(folder, suite.files) ? folder : fs::path(suite.target));
  if (suite.options.contains("settings")) shipment.add(suite.options.at("settings"));
}

}  // namespace

Framework dotnet_framework() {
  return {.name = "dotnet",
          .options = {"configuration", "framework", "threads", "explicit"},
          .recognises = recognises,
          .expand = expand,
          .ship = ship,
          .make_runner = make_assembly_runner,
          .targets_are_assemblies = true};
}

}  // namespace muster
