#include "client/desk/repository_files.h"

#include <set>

#include "client/repository.h"

namespace muster::client {
namespace {

/// Runners ship what they need of these, even where nobody has told git to ignore them.
bool is_made_by_a_tool(const fs::path& folder) {
  std::error_code unreadable;
  return folder.filename() == "__pycache__" || fs::exists(folder / "pyvenv.cfg", unreadable) ||
         fs::exists(folder / "CMakeCache.txt", unreadable);
}

}  // namespace

void ship_repositories(const Plan& plan, Shipment& shipment) {
  std::set<fs::path> places;
  std::set<fs::path> working_folders;
  for (const Suite& suite : plan.suites) {
    if (suite.preinstalled) continue;
    places.insert(suite.directory);
    working_folders.insert(fs::weakly_canonical(suite.directory));
    if (!suite.target.empty() && !platform::is_system_path(suite.target))
      places.insert(fs::is_directory(suite.target) ? fs::path(suite.target) : fs::path(suite.target).parent_path());
  }
  for (const fs::path& place : places) {
    const Repository repository = client::repository_of(place);
    if (repository.is_git && !holds_home(repository.top))
      shipment.add_surroundings(repository.top, is_made_by_a_tool, working_folders);
  }
}

Strings shipped_folders(const Shipment& shipment) {
  const Strings roots = shipment.roots();
  Strings outermost;
  for (const fs::path& root : std::set<fs::path>(roots.begin(), roots.end())) {
    const bool is_shared = holds_home(root) || platform::is_system_path(root);
    if (!is_shared && (outermost.empty() || !is_within(root, outermost.back()))) outermost.push_back(root.string());
  }
  return outermost;
}

}  // namespace muster::client
