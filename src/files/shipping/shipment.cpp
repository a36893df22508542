#include "files/shipping/shipment.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include <utility>

#include "base/error.h"
#include "files/glob.h"
#include "files/path_map.h"
#include "files/shipping/git.h"
#include "files/shipping/programs.h"
#include "platform/conventions.h"

namespace muster {
namespace {

using platform::FileKind;
using platform::FileStamp;

constexpr int most_links_in_a_row = 40;

FileStamp existing(const std::string& path) {
  const std::optional<FileStamp> stamp = platform::stamp_of(path);
  if (!stamp) throw InputError(fmt::format("cannot ship {}: there is no such file", path));
  return *stamp;
}

void check_shippable_from_windows(const std::string& path, const FileStamp& stamp) {
  if (stamp.kind == FileKind::link) {
    throw InputError(path + " is a link or junction, which cannot be shipped from Windows", "replace it with a copy");
  }
  if (!is_absolute_on_client(path)) throw InputError(path + " is on no drive", "map the share to a drive letter");
}

}  // namespace

Shipment::Shipment(const fs::path& project) : never_shipped_(fs::weakly_canonical(project)) {
  add_root(fs::weakly_canonical(project));
}

void Shipment::add_root(const fs::path& folder) {
  const fs::path root = (folder / "").lexically_normal().parent_path();
  if (root == root.root_path() || !roots_.insert(root.string()).second) return;
  for (std::optional bound = fs::weakly_canonical(root); bound && !holds_home(*bound);
       bound = repository_of(bound->parent_path())) {
    bounds_.insert(*bound);
  }
}

/// The real path of `path` itself. Links among its folders are shipped too, so that the given path works on an agent.
std::string Shipment::resolve_parents(const fs::path& path) {
  const fs::path folder = path.parent_path();
  if (folder == path) return path.string();
  if (!real_folders_.contains(folder.string())) {
    const fs::path last = resolve_parents(folder);
    const std::optional<FileStamp> stamp = platform::stamp_of(last.string());
    if (stamp && stamp->kind == FileKind::link && !platform::is_windows) entries_.emplace(last.string(), *stamp);
    real_folders_[folder.string()] = fs::weakly_canonical(last).string();
  }
  const fs::path real_folder = real_folders_[folder.string()];
  const fs::path name = path.filename();
  if (name.empty() || name == ".") return real_folder.string();
  return (name == ".." ? real_folder.parent_path() : real_folder / name).string();
}

bool Shipment::record(const std::string& path, const FileStamp& stamp, Reason reason) {
  if (stamp.kind == FileKind::other || never_shipped_.includes(path)) return false;
  if (platform::is_windows) check_shippable_from_windows(path, stamp);
  entries_.emplace(path, stamp);
  if (stamp.kind == FileKind::link && walked_.emplace(path, reason).second) follow(path, reason);
  return true;
}

void Shipment::record_tree(const std::string& path, const FileStamp& stamp, Reason reason) {
  if (!record(path, stamp, reason) || stamp.kind != FileKind::folder || !walked_.emplace(path, reason).second) return;
  platform::list_folder(path, [&](std::string_view name, const FileStamp& inner) {
    record_tree(fmt::format("{}{}{}", path, platform::path_separator, name), inner, reason);
  });
}

void Shipment::record_project(const std::string& folder, const PathTest& is_unwanted) {
  if (!record(folder, existing(folder), Reason::in_project) || !projects_.insert(folder).second) return;
  for (const auto& [path, stamp] : project_files(folder, is_unwanted)) record(path, stamp, Reason::in_project);
}

void Shipment::follow(const std::string& link, Reason reason) {
  std::error_code dangling;
  const fs::path real = fs::canonical(link, dangling);
  if (dangling) return;
  if (!is_within_any(real, bounds_)) {
    links_outwards_.emplace(link, reason);
    return;
  }
  add_through_links(link);
  // Outside a project's own files, a link to one of its own folders needs nothing more.
  if (reason != Reason::in_project && is_within(link, real)) return;
  const FileStamp stamp = existing(real.string());
  if (reason == Reason::in_project && (is_within_any(real, projects_) || is_ignored_by_git(real))) return;
  const bool comes_whole = stamp.kind != FileKind::folder || reason == Reason::named ||
                           (reason == Reason::needed && is_ignored_by_git(real));
  if (comes_whole) {
    record_tree(real.string(), stamp, reason);
  } else {
    record_project(real.string(), [](const fs::path&) { return false; });
  }
}

void Shipment::leave_out(const fs::path& path) {
  const std::string real = (fs::weakly_canonical(path.parent_path()) / path.filename()).string();
  const auto is_inside = [&](const auto& entry) {
    return entry.first.starts_with(real) && is_within(entry.first, real);
  };
  std::erase_if(entries_, is_inside);
  std::erase_if(links_outwards_, is_inside);
}

void Shipment::check_links() {
  // Roots that were added later may hold their targets.
  for (const auto& [link, reason] : std::exchange(links_outwards_, {})) follow(link, reason);
  for (const auto& [link, reason] : links_outwards_) {
    const fs::path real = fs::weakly_canonical(link);
    // A build links to installed programs and libraries, of which an agent has its own.
    const bool is_installed =
        platform::is_system_path(real) ||
        (reason == Reason::needed && fs::read_symlink(link).is_absolute() && !fs::is_directory(real));
    if (entries_.contains(real.string())) {
      add_through_links(link);
    } else if (!is_installed) {
      throw InputError(fmt::format("the link {} leads out of the project, to {}", link, real.string()),
                       "name the link with --files to ship its target, or have git ignore the link");
    }
  }
}

void Shipment::add(const fs::path& path) {
  const std::string real = resolve_parents(path);
  record(real, existing(real), Reason::needed);
}

void Shipment::add_tree(const fs::path& path) {
  const std::string real = resolve_parents(path);
  record_tree(real, existing(real), Reason::needed);
}

void Shipment::add_tests(const fs::path& path) {
  const std::string real = resolve_parents(path);
  const FileStamp stamp = existing(real);
  if (stamp.kind == FileKind::folder) {
    if (entries_.contains(real) && is_within_any(real, projects_)) return;
    if (!is_ignored_by_git(real)) return record_project(real, [](const fs::path&) { return false; });
  }
  record_tree(real, stamp, Reason::named);
  // An agent that lacked this one would pass over the dangling link.
  if (fs::is_symlink(real) && platform::is_system_path(fs::weakly_canonical(real))) add_tree(add_through_links(real));
}

void Shipment::add_project(const fs::path& folder, const PathTest& is_unwanted) {
  add_root(folder);
  record_project(add_through_links(folder).string(), is_unwanted);
}

void Shipment::add_surroundings(const fs::path& folder, const PathTest& is_unwanted,
                                const std::set<fs::path>& working_folders) {
  const std::map<std::string, Reason> needed_links = links_outwards_;
  add_project(folder, is_unwanted);
  std::erase_if(links_outwards_, [&](const auto& link) {
    if (needed_links.contains(link.first)) return false;
    // A runner has chosen what it needs from a build folder that lies elsewhere.
    const std::string inside = (fs::weakly_canonical(link.first) / "").string();
    const auto next = entries_.lower_bound(inside);
    return !is_within_any(link.first, working_folders) || (next != entries_.end() && next->first.starts_with(inside));
  });
}

void Shipment::add_matches(const std::string& pattern) {
  // A folder brings all that it holds, so one walk does for a final "**".
  const std::vector<fs::path> matches =
      glob(fs::path(pattern).filename() == "**" ? fs::path(pattern).parent_path().string() : pattern);
  if (matches.empty()) throw InputError("no file matches " + pattern, "correct or remove it in the suite's `files`");
  bool any_allowed = false;
  for (const fs::path& match : matches) {
    if (never_shipped_.includes(resolve_parents(match))) continue;
    any_allowed = true;
    const std::string real = add_through_links(match).string();
    const std::optional<FileStamp> stamp = platform::stamp_of(real);
    const bool is_ours = is_within_any(real, bounds_);
    if (stamp && (is_ours || !platform::is_system_path(real))) record_tree(real, *stamp, Reason::named);
  }
  if (!any_allowed) {
    throw InputError(pattern + " matches only git's or Muster's own files, which are never shipped",
                     "remove it from the suite's `files`");
  }
}

fs::path Shipment::add_through_links(fs::path path) {
  for (int links = 0; links < most_links_in_a_row; ++links) {
    path = resolve_parents(path);
    const std::optional<FileStamp> stamp = platform::stamp_of(path.string());
    if (!stamp || stamp->kind != FileKind::link || platform::is_windows) break;
    entries_.emplace(path.string(), *stamp);
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void Shipment::add_program(const fs::path& path) {
  add(add_through_links(path));
  programs_.push_back(path);
}

bool Shipment::leads_out(const fs::path& path) const {
  const fs::path real = fs::weakly_canonical(path);
  return !is_within_any(real, bounds_) && !is_within_any(real, roots_);
}

void Shipment::watch_for_left_out(const fs::path& folder, PathTest is_unwanted) {
  watched_.emplace(fs::weakly_canonical(folder), std::move(is_unwanted));
}

Strings Shipment::take_left_out(const fs::path& base) {
  std::set<std::string> paths;
  const fs::path real_base = fs::weakly_canonical(base);
  for (const auto& watched : std::exchange(watched_, {})) {
    for (std::vector folders{watched.first}; !folders.empty();) {
      const fs::path folder = std::move(folders.back());
      folders.pop_back();
      platform::list_folder(folder.string(), [&](std::string_view name, const FileStamp& stamp) {
        const fs::path path = folder / name;
        if (name.starts_with('.') || stamp.kind == FileKind::other) return;
        if (entries_.contains(path.string())) {
          if (stamp.kind == FileKind::folder) folders.push_back(path);
        } else if (stamp.kind == FileKind::file || !watched.second(path)) {
          paths.insert(path.lexically_relative(real_base).generic_string() + (stamp.kind == FileKind::file ? "" : "/"));
        }
      });
    }
  }
  return {paths.begin(), paths.end()};
}

Strings Shipment::add_libraries() {
  std::set<std::string> folders;
  std::vector<fs::path> libraries = platform::private_libraries(programs_);
  std::ranges::copy(private_dlls(std::exchange(programs_, {})), std::back_inserter(libraries));
  for (const fs::path& library : libraries) {
    add(add_through_links(library));
    folders.insert(fs::path(resolve_parents(library)).parent_path().string());
  }
  return {folders.begin(), folders.end()};
}

}  // namespace muster
