#include "runners/repository/subfolders.h"

#include <algorithm>
#include <array>
#include <deque>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace muster {
namespace {

/// Keeps a mistaken target, such as a home folder, from taking long to turn down.
constexpr std::size_t most_folders_with_no_project = 20'000;

/// What is in these is not the repository's own product. docs/frameworks/repositories.md lists them.
constexpr auto foreign_folders = std::to_array<std::string_view>(
    {"node_modules", "vendor", "third_party", "third-party", "thirdparty", "3rdparty",   "external",
     "extern",       "deps",   "testdata",    "fixtures",    "examples",   "example",    "templates",
     "samples",      "fuzz",   "obj",         "bin",         "dist",       "CMakeFiles", "site-packages"});

/// Virtual environments, build folders, submodules and other checkouts.
constexpr auto marks_of_foreign_folders =
    std::to_array<std::string_view>({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", ".git"});

/// Spares most folders each framework's closer look.
bool may_describe_a_project(const fs::directory_entry& entry) {
  constexpr auto names =
      std::to_array<std::string_view>({"cargo.toml", "cmakelists.txt", "go.mod", "package.json", "pom.xml",
                                       "pyproject.toml", "setup.cfg", "setup.py", "spec", "tox.ini"});
  const std::string name = lower(entry.path().filename().string());
  const std::string_view extension = std::string_view(name).substr(std::min(name.rfind('.'), name.size()));
  return std::ranges::count(names, name) > 0 || contains(name, "pytest.") || extension.starts_with(".sln") ||
         extension.ends_with("proj") || contains(name, ".gradle") || contains(name, ".config.");
}

bool may_hold_projects(const fs::directory_entry& entry) {
  std::error_code unreadable;
  const std::string name = entry.path().filename().string();
  return !entry.is_symlink(unreadable) && entry.is_directory(unreadable) && !name.starts_with('.') &&
         !name.starts_with('_') && std::ranges::count(foreign_folders, name) == 0;
}

bool marks_a_foreign_folder(const fs::directory_entry& entry) {
  return std::ranges::count(marks_of_foreign_folders, entry.path().filename().string()) > 0;
}

}  // namespace

void visit_project_folders(const fs::path& top, const std::function<bool(const fs::path&)>& visit) {
  std::deque<fs::path> folders{top};
  bool has_found_any = false;
  for (std::size_t searched = 0; !folders.empty(); ++searched, folders.pop_front()) {
    const fs::path& folder = folders.front();
    std::error_code unreadable;
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, unreadable), {});
    if (entries.empty() || (folder != top && std::ranges::any_of(entries, marks_a_foreign_folder))) continue;
    if (folder == top || std::ranges::any_of(entries, may_describe_a_project)) has_found_any = visit(folder);
    if (!has_found_any && searched >= most_folders_with_no_project) return;
    std::erase_if(entries, std::not_fn(may_hold_projects));
    std::ranges::sort(entries);
    folders.insert(folders.end(), entries.begin(), entries.end());
  }
}

}  // namespace muster
