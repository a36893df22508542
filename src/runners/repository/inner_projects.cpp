#include "runners/repository/inner_projects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "files/glob.h"
#include "runners/cargo/manifest.h"
#include "runners/dotnet/build/projects.h"
#include "runners/javascript/package/package.h"
#include "runners/pytest/project/project.h"
#include "runners/repository/drafts.h"
#include "runners/repository/subfolders.h"

namespace muster {
namespace {

constexpr std::uintmax_t largest_project_file = std::uintmax_t{64} << 20;

bool has_file(const fs::path& folder, const char* name) {
  std::error_code unreadable;
  return fs::is_regular_file(folder / name, unreadable);
}

/// A lone project must show that it has tests, and a solution that it may.
bool is_dotnet_project(const fs::path& folder) {
  return std::ranges::any_of(dotnet::projects_in(folder), [](const fs::path& file) {
    const std::string text = lower(read_text_file(file, largest_project_file));
    if (file.extension().string().starts_with(".sln")) return contains(text, "test");
    constexpr std::array marks{"microsoft.net.test.sdk", "mstest", "xunit", "nunit", "tunit", "istestproject>true"};
    return std::ranges::any_of(marks, [&](const char* mark) { return contains(text, mark); });
  });
}

bool is_cmake_project(const fs::path& folder) {
  if (!has_file(folder, "CMakeLists.txt")) return false;
  const std::string text = replace_all(lower(read_text_file(folder / "CMakeLists.txt", largest_project_file)), " ", "");
  return contains(text, "project(") && (contains(text, "enable_testing(") || contains(text, "include(ctest)"));
}

bool is_python_project(const fs::path& folder) {
  return !pytest::settings_in(folder).empty() ||
         ((has_file(folder, "pyproject.toml") || has_file(folder, "setup.py")) && pytest::recognises(folder) &&
          pytest::shows_tests(folder));
}

bool pytest_looks_into(const fs::path& outer, const fs::path& inner) {
  const Strings paths = pytest::setting_words(outer, "testpaths");
  return paths.empty() || std::ranges::any_of(paths, [&](const std::string& path) {
           const fs::path place = (outer / path / "").lexically_normal().parent_path();
           return has_wildcard(path) || is_within(inner, place) || is_within(place, inner);
         });
}

struct ProjectKind {
  std::string runner;
  bool (*is_top)(const fs::path& folder);  ///< A folder must also be one that the runner recognises.

  /// Whether running one project also runs, or has decided to leave out, another in a subfolder.
  bool (*covers)(const fs::path& outer, const fs::path& inner);
};

template <const javascript::Tool& tool>
ProjectKind node_kind() {
  return {std::string(tool.runner), [](const fs::path&) { return true; },
          [](const fs::path& outer, const fs::path& inner) { return javascript::covers(tool, outer, inner); }};
}

const std::vector<ProjectKind>& project_kinds() {
  constexpr auto always = [](const fs::path&, const fs::path&) { return true; };
  static const std::vector<ProjectKind> kinds{{"dotnet", is_dotnet_project, always},
                                              {"ctest", is_cmake_project, always},
                                              {"pytest", is_python_project, pytest_looks_into},
                                              {"go", [](const fs::path& folder) { return has_file(folder, "go.mod"); },
                                               [](const fs::path&, const fs::path&) { return false; }},
                                              {"cargo", [](const fs::path&) { return true; }, cargo::is_in_workspace},
                                              node_kind<javascript::jest>(),
                                              node_kind<javascript::vitest>(),
                                              node_kind<javascript::playwright>()};
  return kinds;
}

void add_projects_of(const fs::path& folder, FolderContents& contents) {
  for (const ProjectKind& kind : project_kinds()) {
    const Framework& framework = framework_named(kind.runner);
    const auto covers = [&](const FoundTests& outer) {
      return outer.framework == &framework && is_within(folder, outer.target) && kind.covers(outer.target, folder);
    };
    if (kind.is_top(folder) && framework.recognises(folder) && std::ranges::none_of(contents.found, covers))
      contents.found.push_back({&framework, folder});
  }
}

bool has_python_tests_outside(const fs::path& folder, const std::vector<fs::path>& projects) {
  std::error_code unreadable;
  return std::ranges::any_of(fs::directory_iterator(folder, unreadable), [&](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename().string();
    if (!entry.is_directory(unreadable)) return name_matches("test_*.py", name) || name_matches("*_test.py", name);
    if (name.starts_with('.') || name == "node_modules" || pytest::is_generated(entry) ||
        std::ranges::count(projects, entry.path()) > 0)
      return false;
    const auto is_inside = [&](const fs::path& project) { return is_within(project, entry); };
    return std::ranges::any_of(projects, is_inside) ? has_python_tests_outside(entry, projects)
                                                    : pytest::recognises(entry);
  });
}

}  // namespace

bool shares_its_folder(const Framework& framework) {
  return framework.name == "go" || framework.name == "cargo" || javascript::tool_named(framework.name) != nullptr;
}

void add_inner_projects(const fs::path& top, FolderContents& contents) {
  std::vector<PlanEntry> entries;
  visit_project_folders(top, [&](const fs::path& folder) {
    add_plan_entries(folder, entries);
    if (folder != top) add_projects_of(folder, contents);
    return !contents.found.empty() || !entries.empty();
  });
  for (const PlanEntry& entry : entries) {
    const std::string place = entry.folder.lexically_relative(top).generic_string();
    contents.need_a_plan.push_back(entry.folder == top ? entry.title : fmt::format("{} in {}", entry.title, place));
  }
}

bool claims_only_inner_projects(const Framework& framework, const fs::path& top, const FolderContents& contents) {
  std::vector<fs::path> projects;
  for (const FoundTests& inner : contents.found) {
    if (inner.framework == &framework) projects.push_back(inner.target);
  }
  return framework.name == "pytest" && !projects.empty() && !has_python_tests_outside(top, projects);
}

}  // namespace muster
