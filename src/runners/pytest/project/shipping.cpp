// What a pytest suite needs on an agent.

#include <algorithm>
#include <set>

#include "files/glob.h"
#include "platform/files.h"
#include "runners/pytest/project/project.h"
#include "runners/pytest/project/search_settings.h"
#include "runners/pytest/project/targets.h"

namespace muster::pytest {
namespace {

/// Ships the modules that pytest would collect here even if git ignores them, so that an agent runs no fewer tests.
class TestModules {
 public:
  TestModules(const SearchSettings& settings, Shipment& shipment)
      : modules_(settings.list("python_files")),
        unsearched_(settings.list("norecursedirs")),
        doctests_(settings.values_of("--doctest-glob")),
        shipment_(shipment) {
    if (modules_.empty()) modules_ = {"test_*.py", "*_test.py"};
    modules_.emplace_back("conftest.py");
    if (doctests_.empty()) doctests_ = {"test*.txt"};
    if (settings.has("--doctest-modules")) doctests_.emplace_back("*.py");
    if (unsearched_.empty()) unsearched_ = {"*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv"};
  }

  void ship_below(const fs::path& folder) {
    std::error_code unreadable;
    if (!searched_.insert(fs::canonical(folder, unreadable)).second) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const fs::path& path = entry.path();
      if (entry.is_directory(unreadable)) {
        if (!matches(unsearched_, path) && !is_generated(path)) ship_below(path);
      } else if (holds_tests(entry)) {
        shipment_.add_tests(path);
      }
    }
  }

 private:
  bool holds_tests(const fs::directory_entry& file) const {
    std::error_code dangling;
    if (!file.is_regular_file(dangling)) return false;
    if (file.path().extension() == ".py" && matches(modules_, file)) return true;
    return matches(doctests_, file) && platform::file_holds(file, ">>>");
  }

  static bool matches(const Strings& patterns, const fs::path& path) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return contains(pattern, "/") ? name_matches("*/" + pattern, path.generic_string())
                                    : name_matches(pattern, path.filename().string());
    });
  }

  Strings modules_;
  Strings unsearched_;
  Strings doctests_;
  std::set<fs::path> searched_;
  Shipment& shipment_;
};

/// Where pytest starts to look for tests.
std::vector<fs::path> search_paths(const SearchSettings& settings, const fs::path& root, const fs::path& target) {
  std::vector<fs::path> paths;
  for (const std::string& pattern : target == root ? settings.list("testpaths") : Strings()) {
    for (const fs::path& path : glob((root / pattern).lexically_normal().string())) paths.push_back(path);
  }
  if (paths.empty()) paths.push_back(target);
  paths.insert(paths.end(), settings.named_paths().begin(), settings.named_paths().end());
  return paths;
}

/// The settings and conftest.py files from `folder` up to `top` decide what runs, whatever git makes of them.
void ship_settings(fs::path folder, const fs::path& top, Shipment& shipment) {
  for (; is_within(folder, top) && folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "conftest.py")) shipment.add_tests(folder / "conftest.py");
    for (const fs::path& file : settings_in(folder)) shipment.add_tests(file);
  }
}

}  // namespace

void ship(const Suite& suite, Shipment& shipment) {
  const std::vector<fs::path> targets = paths_of(suite);
  const std::optional<fs::path> root = project_root(suite.target);
  const fs::path top = root && is_within(suite.directory, *root) ? *root : fs::path(suite.directory);
  // A target is wanted even where git ignores it.
  std::vector<fs::path> folders{top};
  folders.insert(folders.end(), targets.begin(), targets.end());
  for (const fs::path& folder : folders) {
    if (!fs::is_directory(folder)) continue;
    shipment.add_root(folder);
    if (!may_ship_whole(folder, suite.files)) continue;
    shipment.add_project(folder, is_generated);
    shipment.watch_for_left_out(
        folder, [](const fs::path& path) { return is_generated(path) || path.filename() == "muster-results"; });
  }
  const SearchSettings settings(suite, root.value_or(top));
  if (settings.named_file() && fs::is_regular_file(*settings.named_file())) shipment.add_tests(*settings.named_file());
  Strings coverage_settings = settings.values_of("--cov-config");
  coverage_settings.emplace_back(".coveragerc");
  for (const std::string& name : coverage_settings) {
    const fs::path file = (fs::path(suite.directory) / name).lexically_normal();
    if (fs::is_regular_file(file)) shipment.add_tests(file);
  }
  TestModules modules(settings, shipment);
  for (const fs::path& path : targets.size() > 1 ? targets : search_paths(settings, root.value_or(top), suite.target)) {
    const bool is_folder = fs::is_directory(path);
    ship_settings(is_folder ? path : path.parent_path(), top, shipment);
    if (is_folder) {
      modules.ship_below(path);
    } else {
      shipment.add_tests(path);
    }
  }
}

}  // namespace muster::pytest
