#include "agent/environment/desk_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/environment/container_engines.h"
#include "files/eviction.h"
#include "files/folder_identity.h"
#include "platform/files.h"
#include "platform/system.h"
#include "runners/runner.h"

namespace muster {
namespace {

using Grafts = std::vector<platform::FileView::Graft>;

/// Decides where a workspace is mounted, so that all of it shows and little of the agent's own is hidden.
class GraftSearch {
 public:
  GraftSearch(const Plan& plan, const PathMap& paths, const std::vector<fs::path>& kept_in_sight)
      : plan_(plan), paths_(paths) {
    std::error_code unreadable;
    for (const fs::path& path : kept_in_sight) kept_in_sight_.push_back(fs::weakly_canonical(path, unreadable));
  }

  /// False if something cannot be shown.
  bool visit(const fs::path& folder) {
    return std::ranges::all_of(entries_of(paths_.locate(folder.string())),
                               [&](const fs::path& source) { return place(source, folder / source.filename()); });
  }

  /// Makes the empty folders to mount on. They stay, since removing one would undo another run's mount on it.
  const Grafts& prepare() const {
    for (const fs::path& folder : mount_points_) fs::create_directory(folder);
    return grafts_;
  }

 private:
  bool place(const fs::path& source, const fs::path& target) {
    const bool is_folder = fs::is_directory(fs::symlink_status(source));
    if (!fs::exists(fs::symlink_status(target))) {
      // Covering a folder that can be written to would lose what is written there.
      const bool is_writable = platform::can_write_to(target.parent_path());
      if (is_writable && !is_folder) return false;
      if (is_writable) mount_points_.push_back(target);
    } else if (fs::is_symlink(source)) {
      return fs::weakly_canonical(target) == paths_.restore(fs::weakly_canonical(source).string());
    } else if (!fs::exists(target) || is_folder != fs::is_directory(target)) {
      return false;
    } else if (is_folder && !may_hide(target)) {
      return !is_shipped_whole(target) && visit(target);
    }
    grafts_.push_back({source, target});
    return true;
  }

  bool is_shipped_whole(const fs::path& folder) const {
    return std::ranges::count(plan_.shipped_folders, folder.string()) > 0;
  }

  bool may_hide(const fs::path& folder) const {
    const fs::path real = fs::canonical(folder);
    if (std::ranges::any_of(kept_in_sight_, [&](const fs::path& kept) { return is_within(kept, real); })) return false;
    if (is_shipped_whole(folder)) return true;
    std::error_code closed;
    static_cast<void>(fs::status(folder / ".", closed));
    std::error_code unlisted;
    return closed || fs::is_empty(folder, unlisted);
  }

  const Plan& plan_;
  const PathMap& paths_;
  std::vector<fs::path> kept_in_sight_;
  std::vector<fs::path> mount_points_;
  Grafts grafts_;
};

/// Paths that are compiled into a test cannot be rewritten, and would lead it to such a copy.
void refuse_other_copy(const Plan& plan, const PathMap& paths, std::string_view reader, std::string_view remedies) {
  if (identity_of_folder(plan.directory) == plan.desk) return;
  for (const fs::path folder : plan.shipped_folders) {
    const auto lies_in_it = [&](const Suite& suite) {
      return is_within(suite.directory, folder) || is_within(suite.target, folder);
    };
    // The path of another kind of system means nothing here.
    if (!folder.is_absolute() || std::ranges::none_of(plan.suites, lies_in_it)) continue;
    for (const fs::path& shipped : entries_of(paths.locate(folder.string()))) {
      if (!platform::stamp_of((folder / shipped.filename()).string())) continue;
      throw Unavailable(fmt::format("it has another copy of the project in {}, and cannot hide that from {}",
                                    folder.string(), reader),
                        fmt::format("{}, or set same_paths = false in [run]", remedies));
    }
  }
}

std::unique_ptr<DeskPathsLauncher> launcher_with_view(const Plan& plan, const PathMap& paths, const fs::path& scratch,
                                                      const std::vector<fs::path>& kept_in_sight,
                                                      const ContainerEngines& engines, const StringMap& environment) {
  if (!plan.directory.starts_with('/') || !platform::FileView::is_possible()) return nullptr;
  try {
    GraftSearch search(plan, paths, kept_in_sight);
    if (!search.visit("/")) return nullptr;
    const Grafts& grafts = search.prepare();
    auto watch = std::make_unique<NamespaceWatch>(grafts, engines.sockets, environment, scratch / "stand-ins");
    Grafts shown = watch->stand_ins();
    shown.insert(shown.end(), grafts.begin(), grafts.end());
    std::optional<platform::FileView> view = platform::FileView::make(shown, scratch);
    return view ? std::make_unique<DeskPathsLauncher>(paths, grafts, std::move(watch), std::move(*view)) : nullptr;
  } catch (const fs::filesystem_error&) {
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<DeskPathsLauncher> DeskPathsLauncher::make(const Plan& plan, const PathMap& paths,
                                                           const fs::path& scratch,
                                                           const std::vector<fs::path>& kept_in_sight,
                                                           const StringMap& environment) {
  if (plan.desk.empty() || paths.in_place()) return nullptr;
  // They may hold no shipped file, and must have a place all the same.
  fs::create_directories(paths.locate(plan.directory));
  std::vector<StringMap> environments{environment};
  for (const Suite& suite : plan.suites) {
    if (!suite.preinstalled) fs::create_directories(paths.locate(suite.directory));
    environments.push_back(suite.environment);
  }
  const ContainerEngines engines = find_container_engines(environments);
  // What tests ask of such an engine cannot be watched.
  if (engines.any_on_network) refuse_other_copy(plan, paths, "a container engine", "remove that copy");
  std::unique_ptr<DeskPathsLauncher> launcher =
      launcher_with_view(plan, paths, scratch, kept_in_sight, engines, environment);
  if (!launcher) refuse_other_copy(plan, paths, "the tests", "remove that copy, allow the agent a mount namespace");
  return launcher;
}

platform::Process DeskPathsLauncher::start(const platform::Command& command) {
  platform::Command inside = command;
  if (std::string& program = inside.arguments.at(0); !contains(program, "/")) {
    const std::optional<fs::path> found = find_program(program, command.environment);
    if (!found) throw Error(fmt::format("cannot start {}: no such program in PATH", program));
    program = found->string();
  }
  for (std::string& argument : inside.arguments) argument = paths_inside(argument);
  for (auto& [name, value] : inside.environment) value = paths_inside(value);
  inside.directory = paths_inside(inside.directory.string());
  inside.view = view_.handle();
  return platform::Process(inside);
}

std::optional<fs::path> DeskPathsLauncher::find_program(const std::string& name, const StringMap& environment) {
  const auto path = environment.find("PATH");
  if (path == environment.end()) return platform::find_program(name, environment);
  Strings folders = split(path->second, ':');
  for (std::string& folder : folders) folder = path_outside(folder).string();
  return platform::find_program(name, {{"PATH", join(folders, ":")}});
}

fs::path DeskPathsLauncher::path_outside(const fs::path& path) const {
  const bool is_grafted =
      std::ranges::any_of(grafts_, [&](const auto& graft) { return is_within(path, graft.target); });
  return is_grafted ? paths_.locate(path.string()) : path;
}

std::string hint_about_desk_paths(std::string_view failure) {
  const std::string text = lower(failure);
  const auto is_mentioned = [&](const char* word) { return contains(text, word); };
  const char* cause = nullptr;
  if (std::ranges::any_of(std::array{"docker", "podman", "nerdctl", "testcontainers", "bind mount"}, is_mentioned))
    cause = "a container engine does not see the project's paths";
  if (std::ranges::any_of(std::array{"sudo:", "sudo ", "'sudo'", "\"sudo\"", "setuid"}, is_mentioned))
    cause = "sudo works only if the agent runs as root";
  if (cause == nullptr) return {};
  return fmt::format("\nhint: the test ran in a mount namespace, where {}; same_paths = false in [run] turns that off",
                     cause);
}

}  // namespace muster
