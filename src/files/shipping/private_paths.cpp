#include "files/shipping/private_paths.h"

#include <algorithm>

#include "base/error.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/home.h"
#include "platform/system.h"

namespace muster {
namespace {

constexpr char name_separator = *platform::path_separator;

bool is_at_or_below(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == name_separator);
}

bool passes_through_git(std::string_view path) {
  static const std::string git = name_separator + std::string(".git");
  for (std::size_t at = path.find(git); at != std::string_view::npos; at = path.find(git, at + 1)) {
    if (is_at_or_below(path.substr(at), git)) return true;
  }
  return false;
}

/// A controller's or an agent's `--data` may be anywhere, even in a project.
bool is_credential_of_lab(const std::string& path) {
  const std::size_t name_at = path.rfind(name_separator) + 1;
  const std::string_view name = std::string_view(path).substr(name_at);
  if (name == "agent.json") return fs::is_regular_file(path) && platform::file_holds(path, R"("credential": "muster)");
  if (name != "authority.pem" && name != "database.url" && !name.starts_with("muster.db")) return false;
  const auto has = [&](const char* sibling) { return fs::exists(path.substr(0, name_at) + sibling); };
  return has("authority.pem") && (has("muster.db") || has("database.url"));
}

}  // namespace

bool holds_home(const fs::path& folder) {
  std::error_code unreadable;
  if (!fs::weakly_canonical(folder, unreadable).has_relative_path() && !unreadable) return true;
  for (const fs::path& home : platform::home_folders()) {
    for (fs::path above = fs::weakly_canonical(home, unreadable); above.has_relative_path();
         above = above.parent_path()) {
      if (fs::equivalent(above, folder, unreadable)) return true;
    }
  }
  return false;
}

bool may_ship_whole(const fs::path& folder, const Strings& files) {
  if (!holds_home(folder)) return true;
  if (!files.empty()) return false;
  throw InputError("this run would ship all of " + folder.string() + ", which is or holds your home folder",
                   "run it from a folder of the project's own, or name what the tests need with --files");
}

NeverShipped::NeverShipped(const fs::path& project) : project_(project.string()) {
  const fs::path home = fs::weakly_canonical(platform::muster_home());
  const std::vector<fs::path> parts{home / "login", home / "local", home / "agent", home / "controller"};
  for (const fs::path& path : is_within(project, home) ? parts : std::vector{home, home / "login"}) {
    if (!is_within(project, path)) musters_own_.push_back(fs::weakly_canonical(path).string());
  }
}

bool NeverShipped::includes(const std::string& real_path) const {
  const std::size_t skipped = is_at_or_below(real_path, project_) ? project_.size() : 0;
  return passes_through_git(std::string_view(real_path).substr(skipped)) || is_credential_of_lab(real_path) ||
         std::ranges::any_of(musters_own_, [&](const std::string& own) { return is_at_or_below(real_path, own); });
}

}  // namespace muster
