#include "files/shipment.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include <utility>

#include "base/error.h"
#include "files/glob.h"
#include "files/path_map.h"
#include "files/programs.h"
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

Shipment::Shipment(const fs::path& project) : project_(fs::weakly_canonical(project)) { add_root(project_); }

void Shipment::add_root(const fs::path& folder) {
  const fs::path root = (folder / "").lexically_normal().parent_path();
  if (root != root.root_path()) roots_.insert(root.string());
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

void Shipment::record(const std::string& path, const FileStamp& stamp) {
  if (stamp.kind == FileKind::other) return;
  if (platform::is_windows) check_shippable_from_windows(path, stamp);
  entries_.emplace(path, stamp);
  if (stamp.kind != FileKind::link || !walked_.insert(path).second) return;
  const fs::path target = fs::path(path).parent_path() / fs::read_symlink(path);
  std::error_code dangling;
  const fs::path real = fs::canonical(target, dangling);
  // A link to one of its own folders needs nothing more.
  if (!dangling && is_within(real, project_) && !is_within(path, real)) add_tree(target);
}

void Shipment::record_tree(const std::string& path, const FileStamp& stamp) {
  record(path, stamp);
  if (stamp.kind != FileKind::folder || !walked_.insert(path).second) return;
  platform::list_folder(path, [&](std::string_view name, const FileStamp& inner) {
    record_tree(fmt::format("{}{}{}", path, platform::path_separator, name), inner);
  });
}

void Shipment::add(const fs::path& path) {
  const std::string real = resolve_parents(path);
  record(real, existing(real));
}

void Shipment::add_tree(const fs::path& path) {
  const std::string real = resolve_parents(path);
  record_tree(real, existing(real));
}

void Shipment::add_matches(const std::string& pattern) {
  // A folder brings all that it holds, so one walk does for a final "**".
  const std::vector<fs::path> matches =
      glob(fs::path(pattern).filename() == "**" ? fs::path(pattern).parent_path().string() : pattern);
  if (matches.empty()) throw InputError("no file matches " + pattern, "correct or remove it in the suite's `files`");
  for (const fs::path& match : matches) {
    const fs::path real = add_through_links(match);
    if (!platform::is_system_path(real) && platform::stamp_of(real.string())) add_tree(real);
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
