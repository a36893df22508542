#include "formats/visual_studio/command_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "formats/visual_studio/files.h"
#include "model/plan/filter.h"

namespace muster {
namespace {

bool is_ordered_test(const fs::path& file) { return lower(file.extension().string()) == ".orderedtest"; }

bool is_run_settings(const fs::path& file) { return lower(file.extension().string()) == ".runsettings"; }

template <class Predicate>
Strings take_if(Strings& targets, Predicate wanted) {
  Strings taken;
  std::ranges::copy_if(targets, std::back_inserter(taken), wanted);
  std::erase_if(targets, wanted);
  return taken;
}

bool is_named_like(const fs::path& target, const fs::path& assembly) {
  const std::string name = assembly.stem().string();
  return equal_ignoring_case(target.stem().string(), name) || equal_ignoring_case(target.filename().string(), name);
}

}  // namespace

Strings take_settings_files(Strings& targets) {
  return take_if(
      targets, [](const fs::path& file) { return visual_studio::has_known_extension(file) && !is_ordered_test(file); });
}

void apply_visual_studio_files(const Strings& files, Strings& targets, PlanFile& asked) {
  // One on the command line stands in for that of the plan.
  if (std::ranges::any_of(files, is_run_settings)) {
    asked.run_settings.clear();
    asked.dotnet_settings.clear();
    asked.googletest_settings.clear();
  }
  const std::size_t own_suites = asked.suites.size();
  for (const Strings& group : {files, take_if(targets, is_ordered_test)}) {
    for (const std::string& file : group) visual_studio::apply_file(file, asked);
  }
  if (!asked.foreign_paths.empty()) throw InputError(join(asked.foreign_paths, "\n"), "write it relative to this file");
  if (!asked.refusals.empty()) {
    throw InputError(join(asked.refusals, "\n"),
                     "results may depend on that; remove it, or let `muster import` write a plan without it");
  }
  const Strings given = targets;
  for (std::size_t index = own_suites; index < asked.suites.size(); ++index) {
    Suite& ordered = asked.suites[index].suite;
    for (const std::string& target : given) {
      const std::string path = resolve_path(fs::current_path(), target);
      if (!is_named_like(path, ordered.target)) continue;
      ordered.target = path;
      std::erase(targets, target);
      break;
    }
  }
}

void check_visual_studio_files(const Plan& plan, const PlanFile& asked) {
  const auto has_runner = [&](const char* name) { return std::ranges::count(plan.suites, name, &Suite::runner) > 0; };
  const std::string remedy = "say it with --filter, or with `env` and `args` in muster.toml";
  if (!asked.dotnet_settings.empty() && !has_runner("dotnet")) {
    throw InputError(asked.dotnet_settings.front() + " reaches only .NET tests, and this run has none", remedy);
  }
  if (!asked.googletest_settings.empty() && has_runner("googletest")) {
    throw InputError(asked.googletest_settings.front() + " has no equivalent", remedy);
  }
  for (const std::string& project : std::set(asked.playlist_projects.begin(), asked.playlist_projects.end())) {
    const Filter filter("Assembly=" + Filter::escape(project.empty() ? "None" : project));
    if (std::ranges::none_of(plan.suites, [&](const Suite& suite) {
          const bool is_assembly = suite.name.ends_with(".dll");
          return filter.matches({}, is_assembly ? suite.name.substr(0, suite.name.rfind('.')) : suite.name);
        })) {
      throw InputError(fmt::format("the playlist names the project {}, and no suite has that name", project),
                       "add it as a target, or take it out of the playlist");
    }
  }
}

}  // namespace muster
