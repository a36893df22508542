#include "client/repository.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"
#include "platform/system.h"

namespace muster::client {
namespace {

constexpr std::size_t longest_repository_name = 150;

Strings lines_in(const fs::path& file) {
  Strings lines;
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable)) return lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.emplace_back(trim(line));
  return lines;
}

/// A worktree's or a submodule's `.git` is a file that names a folder, which may name the one that all share.
fs::path common_git_folder(const fs::path& top) {
  constexpr std::string_view mark = "gitdir: ";
  fs::path folder = top / ".git";
  if (const Strings link = lines_in(folder); !link.empty() && link.front().starts_with(mark)) {
    folder = top / link.front().substr(mark.size());
  }
  if (const Strings common = lines_in(folder / "commondir"); !common.empty()) folder /= common.front();
  return folder;
}

std::string origin_in(const fs::path& config) {
  bool in_origin = false;
  for (const std::string& line : lines_in(config)) {
    if (line.starts_with('[')) in_origin = line.starts_with("[remote \"origin\"]");
    const std::size_t equals = line.find('=');
    if (in_origin && equals != std::string::npos && lower(trim(line.substr(0, equals))) == "url") {
      return replace_all(std::string(trim(line.substr(equals + 1))), "\"", "");
    }
  }
  return {};
}

std::string name_of_folder(const fs::path& written) {
  std::error_code unreadable;
  fs::path folder = fs::weakly_canonical(written, unreadable);
  if (unreadable) folder = written.lexically_normal();
  while (folder.has_relative_path() && (!folder.has_filename() || folder.filename() == ".git")) {
    folder = folder.parent_path();
  }
  return fmt::format("{}-{}", folder.filename().string(), sha256(folder.string()).substr(0, 8));
}

/// Only the path counts: the rest differs between SSH and HTTPS, and may hold a password.
std::string name_of_origin(std::string url, const fs::path& top) {
  if (url.starts_with("file://")) return name_of_folder(url.substr(url.find("//") + 2));
  const std::size_t colon = url.find(':');
  if (colon == std::string::npos || colon == 1 || url.find('/') < colon) return name_of_folder(top / url);
  url.erase(0, url.compare(colon, 3, "://") == 0 ? url.find('/', colon + 3) : colon + 1);
  if (const std::size_t at = url.rfind('@'); at != std::string::npos) url.erase(0, url.find('/', at));
  Strings parts = split(url.substr(0, url.find('?')), '/');
  // Azure DevOps puts "_git" in one kind of address, and "v3" in the other.
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "_git" || part == "v3"; });
  const std::string name = join(parts, "/");
  if (name.empty()) return name_of_folder(top);
  return name.ends_with(".git") ? name.substr(0, name.rfind('.')) : name;
}

std::string name_of_repository(const fs::path& top) {
  const fs::path git = common_git_folder(top);
  const std::string origin = origin_in(git / "config");
  return origin.empty() ? name_of_folder(git) : name_of_origin(origin, top);
}

}  // namespace

Repository repository_of(const fs::path& folder) {
  const fs::path home = platform::variable("HOME").value_or(platform::variable("USERPROFILE").value_or(""));
  Repository found{folder};
  std::error_code unreadable;
  // A repository of dot files in the home folder does not make all that is below it one project.
  for (fs::path above = folder; !found.is_git && above.has_relative_path(); above = above.parent_path()) {
    if (fs::exists(above / ".git", unreadable) && !fs::equivalent(above, home, unreadable)) found = {above, true};
  }
  const std::string name = found.is_git ? name_of_repository(found.top) : name_of_folder(folder);
  found.name = valid_utf8(name.substr(name.size() - std::min(name.size(), longest_repository_name)));
  return found;
}

}  // namespace muster::client
