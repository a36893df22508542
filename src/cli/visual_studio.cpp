#include "cli/visual_studio.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/filter.h"
#include "formats/visual_studio/files.h"

namespace muster::cli {
namespace {

bool is_ordered_test(const fs::path& file) { return lower(file.extension().string()) == ".orderedtest"; }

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
  const std::size_t own_suites = asked.suites.size();
  for (const Strings& group : {files, take_if(targets, is_ordered_test)}) {
    for (const std::string& file : group) visual_studio::apply_file(file, asked);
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

void check_playlist_projects(const Plan& plan, PlanFile& asked) {
  for (const std::string& project : std::set(asked.playlist_projects.begin(), asked.playlist_projects.end())) {
    const Filter filter("Assembly=" + Filter::escape(project.empty() ? "None" : project));
    if (std::ranges::none_of(plan.suites, [&](const Suite& suite) { return filter.matches({}, suite.name); })) {
      asked.notes.push_back(fmt::format("the playlist names the project {}, and no suite has that name", project));
    }
  }
}

}  // namespace muster::cli
