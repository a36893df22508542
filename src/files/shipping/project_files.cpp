#include "files/shipping/project_files.h"

#include <unordered_set>
#include <utility>

#include "files/shipping/git.h"
#include "platform/conventions.h"

namespace muster {
namespace {

using platform::FileKind;
using platform::FileStamp;

/// Git's index may spell a name in another case than a Windows disk does.
std::string comparable(std::string_view name) { return platform::is_windows ? lower(name) : std::string(name); }

/// Like `.git`, these hold a project's history and the addresses, perhaps with passwords, that it came from.
bool is_store_of_versions(std::string_view name) {
  return name == ".git" || name == ".hg" || name == ".svn" || name == ".jj" || name == ".bzr" || name == ".sl";
}

/// Where a repository that was made with --separate-git-dir keeps what `.git` would hold. Empty for others.
fs::path separate_git_folder(const fs::path& repository) {
  constexpr std::string_view mark = "gitdir: ";
  const std::string text = fs::is_regular_file(repository / ".git") ? read_file(repository / ".git") : "";
  return text.starts_with(mark) ? fs::weakly_canonical(repository / trim(text).substr(mark.size())) : fs::path();
}

/// Walks the disk with git's list in hand, since that has no empty folders and may name files that are gone.
class ProjectWalk {
 public:
  ProjectWalk(fs::path top, const PathTest& is_unwanted) : top_(std::move(top)), is_unwanted_(is_unwanted) {}

  StampsByPath run() && {
    const std::optional<fs::path> repository = repository_of(top_);
    if (repository) git_folder_ = separate_git_folder(*repository);
    const bool is_ignored = repository && *repository != top_ && is_shut_out_by(*repository);
    if (is_ignored) allow(Git(top_, repository).tracked("."));
    const Git git(top_, is_ignored ? std::nullopt : repository);
    allow(git.tracked_or_new());
    visit("");
    while (!unlisted_folders_.empty()) visit_unlisted_folders(git);
    return std::move(found_);
  }

 private:
  bool is_shut_out_by(const fs::path& repository) const {
    const std::string name = top_.lexically_relative(repository).generic_string();
    return !Git(repository, repository).matched_by_ignore_rules({name}).empty();
  }

  fs::path path_of(const std::string& name) const { return (top_ / name).make_preferred(); }

  void allow(const Strings& names) {
    for (const std::string& name : names) {
      std::string_view path = *listed_.insert(comparable(name)).first;
      for (std::size_t slash = path.rfind('/'); slash != std::string_view::npos; slash = path.rfind('/')) {
        path = path.substr(0, slash);
        if (!parents_.insert(path).second) break;
      }
    }
  }

  void visit(const std::string& prefix) {
    platform::list_folder(path_of(prefix).string(), [&](std::string_view own_name, const FileStamp& stamp) {
      const std::string name = prefix + std::string(own_name);
      const std::string key = comparable(name);
      const bool is_folder = stamp.kind == FileKind::folder;
      if (is_store_of_versions(own_name) || (!is_folder && !listed_.contains(key))) return;
      const fs::path path = path_of(name);
      if (is_folder && path == git_folder_) return;
      if (stamp.kind != FileKind::file && is_unwanted_(path)) return;
      if (is_folder && !parents_.contains(key) && !listed_.contains(key)) {
        unlisted_folders_.emplace(name, stamp);
        return;
      }
      found_.emplace(path.string(), stamp);
      if (!is_folder) return;
      if (parents_.contains(key)) {
        visit(name + '/');
      } else {
        found_.merge(project_files(path, is_unwanted_));
      }
    });
  }

  /// Each is either ignored or holds no file of the project, and a test may count on the second kind being there.
  void visit_unlisted_folders(const Git& git) {
    StampsByPath folders = std::exchange(unlisted_folders_, {});
    Strings names;
    for (const auto& [name, stamp] : folders) names.push_back(name);
    for (const std::string& name : git.matched_by_ignore_rules(names)) folders.erase(name);
    for (const auto& [name, stamp] : folders) {
      found_.emplace(path_of(name).string(), stamp);
      visit(name + '/');
    }
  }

  fs::path top_;
  fs::path git_folder_;
  const PathTest& is_unwanted_;
  std::unordered_set<std::string> listed_;
  std::unordered_set<std::string_view> parents_;
  StampsByPath unlisted_folders_;
  StampsByPath found_;
};

/// False at the first sign that git would leave something out. Tools, Muster too, mark their own folders with `*`.
bool add_without_git(const fs::path& folder, const PathTest& is_unwanted, StampsByPath& found) {
  if (fs::exists(folder / ".gitignore")) return trim(read_file(folder / ".gitignore")) == "*";
  bool is_sure = !repository_of(folder);
  platform::list_folder(folder.string(), [&](std::string_view name, const FileStamp& stamp) {
    const fs::path path = folder / name;
    if (!is_sure || is_store_of_versions(name) || (stamp.kind != FileKind::file && is_unwanted(path))) return;
    found.emplace(path.string(), stamp);
    if (stamp.kind == FileKind::folder) is_sure = add_without_git(path, is_unwanted, found);
  });
  return is_sure;
}

}  // namespace

StampsByPath project_files(const fs::path& top, const PathTest& is_unwanted) {
  if (!is_git_installed() && !fs::exists(top / ".gitignore")) {
    if (StampsByPath found; add_without_git(top, is_unwanted, found)) return found;
  }
  return ProjectWalk(top, is_unwanted).run();
}

}  // namespace muster
