#include "reuse/places.h"

#include <algorithm>
#include <array>

namespace muster::reuse {
namespace {

constexpr std::string_view temporary_name = "<temporary>";
constexpr std::string_view cache_name = "<cache>";

// docs/changed.md lists these.
constexpr auto exempt_endings = std::to_array<std::string_view>(
    {"/__pycache__", "/.pytest_cache", "/.hypothesis", "/node_modules/.cache", "/node_modules/.vite",
     "/node_modules/.vite-temp", "/.cache/go-build", "/.npm/_logs", "/.cache/dconf", "/muster-results"});
constexpr auto exempt_in_temporary =
    std::to_array<std::string_view>({"pytest-of-", "jest_", "node-compile-cache", "playwright-transform-cache"});
constexpr auto exempt_paths = std::to_array<std::string_view>(
    {"/proc", "/sys", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/pts",
     "/dev/ptmx", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/run/nscd", "/run/systemd/userdb"});

std::string real_path(const fs::path& path) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(path, unreadable);
  const std::string text = (unreadable ? path : real).string();
  return text.size() > 1 && text.ends_with('/') ? text.substr(0, text.size() - 1) : text;
}

std::string value_or(const StringMap& environment, const std::string& name, const std::string& otherwise) {
  const auto found = environment.find(name);
  return found == environment.end() || found->second.empty() ? otherwise : found->second;
}

}  // namespace

bool lies_in(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
}

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

std::string shown(const std::string& name) { return name.starts_with("./") ? name.substr(2) : name; }

Places::Places(const Folders& folders, const Launcher& launcher, const StringMap& environment)
    : launcher_(launcher),
      project_(real_path(launcher.paths_inside(folders.project.string()))),
      spellings_of_project_{project_, real_path(folders.project), folders.project.string(), folders.project_on_client},
      temporary_(real_path(value_or(environment, "TMPDIR", "/tmp"))),
      cache_(real_path(folders.cache)) {
  std::erase_if(spellings_of_project_, [](const std::string& spelling) { return spelling.size() < 2; });
  std::ranges::sort(spellings_of_project_, std::greater(), &std::string::size);
  for (const fs::path& folder : folders.own) own_.push_back(real_path(folder));
  own_.push_back(cache_ + "/pytest-modules");
  tool_folders_ = {cache_, temporary_};

  for (const std::string& folder : split(value_or(environment, "PATH", ""), ':')) {
    if (folder.starts_with('/')) tool_folders_.push_back(parent_of(real_path(folder)));
  }
  std::erase_if(tool_folders_, [&](const std::string& folder) { return is_above_project(folder); });
}

bool Places::is_in_project(std::string_view path) const { return lies_in(path, project_); }

bool Places::is_above_project(std::string_view path) const { return path != project_ && lies_in(project_, path); }

bool Places::is_on_the_way(std::string_view path) const {
  return is_above_project(path) ||
         std::ranges::any_of(own_, [&](const std::string& own) { return lies_in(own, path); });
}

bool Places::is_exempt(std::string_view path) const {
  if (lies_in(project_, path)) return false;
  const auto ends_it = [&](std::string_view ending) { return path.ends_with(ending); };
  const auto starts_name = [&](std::string_view start) { return last_name(path).starts_with(start); };
  return std::ranges::any_of(exempt_endings, ends_it) || std::ranges::count(exempt_paths, path) > 0 ||
         std::ranges::count(own_, path) > 0 || (path.ends_with("/Crash Reports") && !is_in_project(path)) ||
         (std::ranges::any_of(exempt_in_temporary, starts_name) && parent_of(path) == temporary_);
}

std::string Places::name_of(const std::string& path) const {
  if (lies_in(path, cache_)) return std::string(cache_name) + path.substr(cache_.size());
  if (is_in_project(path)) return project_ == "/" ? "." + path : "." + path.substr(project_.size());
  if (lies_in(path, temporary_)) return std::string(temporary_name) + path.substr(temporary_.size());
  return path;
}

std::string Places::path_named(const std::string& name) const {
  if (name.starts_with(cache_name)) return cache_ + name.substr(cache_name.size());
  if (name.starts_with(temporary_name)) return temporary_ + name.substr(temporary_name.size());
  if (name.starts_with("./..")) return (fs::path(project_) / name).lexically_normal().string();
  return name.starts_with('.') ? project_ + name.substr(1) : name;
}

std::string Places::name_from_project(const std::string& path) const {
  const auto holds_it = [&](const std::string& folder) { return lies_in(path, folder); };
  if (is_in_project(path) || std::ranges::any_of(tool_folders_, holds_it)) return {};
  std::string common = parent_of(project_);
  while (!lies_in(path, common)) common = parent_of(common);
  // Hidden folders beside a checkout are tools' own, as ~/.nuget is.
  const bool is_hidden = path.substr(common.size()).starts_with("/.") && parent_of(path) != common;
  return common == "/" || is_hidden ? "" : "./" + fs::path(path).lexically_relative(project_).generic_string();
}

std::string Places::without_project(std::string text) const {
  text = replace_all(std::move(text), cache_, cache_name);
  for (const std::string& spelling : spellings_of_project_) text = replace_all(std::move(text), spelling, "<project>");
  return text;
}

}  // namespace muster::reuse
