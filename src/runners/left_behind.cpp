#include "runners/left_behind.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "base/crypto.h"
#include "files/glob.h"
#include "formats/plan_file.h"

namespace muster {
namespace {

// The list is long, so only one of a plan's suites has it.
constexpr const char* left_behind_option = "left behind";

// The outermost of them by name, with NULs between them.
constexpr const char* watched_option = "watched for";

/// An agent goes through these whenever a process ends.
constexpr std::size_t most_paths_watched = 500;

/// Keeps the plan small and the walk quick. The paths nearest to the top come first.
constexpr std::size_t most_paths_left_behind = 2000;

std::string hash_of_path(const std::string& client_path) { return sha256(shipped_name(client_path)).substr(0, 12); }

bool holds_shipped_files(const fs::path& folder, const StampsByPath& entries) {
  const std::string inside = (folder / "").string();
  const auto next = entries.lower_bound(inside);
  return entries.contains(folder.string()) || (next != entries.end() && next->first.starts_with(inside));
}

/// What a build folder or an environment leaves behind, its runner has chosen.
bool lies_among_sources(fs::path folder, const Strings& roots) {
  for (; is_within_any(folder, roots) && folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_by_product(folder)) return false;
  }
  return true;
}

/// Whatever walks through a folder follows these, as pytest does when it collects.
std::set<fs::path> targets_of_links(const StampsByPath& entries) {
  std::set<fs::path> targets;
  for (const auto& [path, stamp] : entries) {
    std::error_code dangling;
    if (stamp.kind == platform::FileKind::link) targets.insert(fs::canonical(path, dangling));
  }
  return targets;
}

bool is_unneeded(const fs::path& path, const Plan& plan) {
  return path.filename() == "muster-results" || std::ranges::any_of(plan.suites, [&](const Suite& suite) {
           const auto patterns = suite.options.find(unneeded_files_option);
           return patterns != suite.options.end() &&
                  std::ranges::any_of(split(patterns->second, '\n'), [&](const std::string& pattern) {
                    return !pattern.empty() &&
                           name_matches(fs::weakly_canonical(pattern).generic_string(), path.generic_string());
                  });
         });
}

}  // namespace

bool is_by_product(const fs::path& path) {
  const std::string name = path.filename().string();
  if (name.starts_with('.') || name == "__pycache__" || name == "node_modules" ||
      contains(" .o .obj .a .so .pyc .class .egg-info ", " " + path.extension().string() + " "))
    return true;
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return false;
  if (name == "bin" || name == "obj") return fs::exists(path.parent_path() / "obj/project.assets.json", unreadable);
  return std::ranges::any_of(std::array{"pyvenv.cfg", "CMakeCache.txt", "CACHEDIR.TAG"},
                             [&](const char* mark) { return fs::exists(path / mark, unreadable); });
}

void note_left_behind(Plan& plan, const Shipment& shipment) {
  const auto shipped = std::ranges::find(plan.suites, false, &Suite::preinstalled);
  if (shipped == plan.suites.end()) return;
  const StampsByPath& entries = shipment.entries();
  const Strings roots = shipment.roots();
  std::deque<fs::path> folders(roots.begin(), roots.end());
  std::set<fs::path> seen(roots.begin(), roots.end());
  std::set<std::string> hashes;
  const std::set<fs::path> linked = targets_of_links(entries);
  Strings watched;
  for (; !folders.empty(); folders.pop_front()) {
    const fs::path& folder = folders.front();
    const bool is_shipped = holds_shipped_files(folder, entries);
    if (holds_home(folder)) continue;
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const fs::path& path = entry.path();
      const bool has_room = hashes.size() < most_paths_left_behind;
      if (!has_room && !is_shipped) break;
      if (!entries.contains(path.string())) {
        if (is_by_product(path) || is_unneeded(path, plan)) continue;
        if (has_room) hashes.insert(hash_of_path(path.string()));
        if (is_shipped && watched.size() < most_paths_watched && !holds_shipped_files(path, entries) &&
            !linked.contains(path) && lies_among_sources(folder, roots))
          watched.push_back(path.string());
      }
      const bool is_folder = entry.is_directory(unreadable) && !entry.is_symlink(unreadable);
      if (is_folder && path.filename() != "node_modules" && seen.insert(path).second) folders.push_back(path);
    }
  }
  if (!hashes.empty()) shipped->options[left_behind_option] = join({hashes.begin(), hashes.end()}, " ");
  if (!watched.empty()) shipped->options[watched_option] = join(watched, std::string_view("\0", 1));
}

Strings outermost_left_behind(const Plan& plan) {
  for (const Suite& suite : plan.suites) {
    if (suite.options.contains(watched_option)) return split(suite.options.at(watched_option), '\0');
  }
  return {};
}

std::string_view take_left_behind(const Plan& plan, Suite& localised) {
  localised.options.erase(left_behind_option);
  localised.options.erase(watched_option);
  const auto has_list = [](const Suite& suite) { return suite.options.contains(left_behind_option); };
  const auto suite = std::ranges::find_if(plan.suites, has_list);
  if (suite == plan.suites.end() || localised.preinstalled) return {};
  return suite->options.at(left_behind_option);
}

bool tells_of_missing_file(const std::string& line) {
  constexpr std::array signs{"no such file", "not found", "not find", "cannot find", "not exist",
                             "n't exist",    "n't find",  "missing",  "cannot open", "enoent"};
  const std::string text = lower(line);
  return std::ranges::any_of(signs, [&](const char* sign) { return contains(text, sign); });
}

Strings possible_paths_in(std::string line) {
  for (const char* quote : {"\"", "`", "‘", "’", "“", "”"}) line = replace_all(std::move(line), quote, "'");
  Strings names = split(line, '\'');
  for (std::string& word : split(line, ' ')) {
    word.erase(word.find_last_not_of(":,.;)") + 1);
    if (word.find_first_of("/\\.") != std::string::npos) names.push_back(std::move(word));
  }
  // The system's message follows the name, which may then be a plain word.
  if (const std::size_t end = line.find(": No such file"); end != std::string::npos) {
    const std::size_t start = line.rfind(' ', end) + 1;
    names.push_back(line.substr(start, end - start));
  }
  return names;
}

std::string left_behind_file_in(const std::string& line, std::string_view hashes, const Suite& localised,
                                const PathMap& paths) {
  if (hashes.empty()) return {};
  const bool is_about_a_file = contains(lower(line), "no such file");
  for (const std::string& name : possible_paths_in(valid_utf8(line))) {
    // A plain word, such as 'build', may as well be a package.
    if (name.empty() || (!is_about_a_file && name.find_first_of("/\\.") == std::string::npos)) continue;
    const fs::path whole = (fs::path(localised.directory) / name / "").lexically_normal().parent_path();
    std::string path = paths.restore(whole.string());
    std::error_code unreadable;
    if (is_absolute_on_client(path) && contains(hashes, hash_of_path(path)) &&
        !fs::exists(paths.locate(path), unreadable))
      return path;
  }
  return {};
}

TestResult unproven_without(const std::string& path, Outcome outcome) {
  return {.outcome = Outcome::not_run,
          .message = fmt::format("it {} without {}, which it looks for and which was not shipped; name that with "
                                 "--files, or in `files`",
                                 outcome == Outcome::skipped ? "was skipped" : "passed", path)};
}

}  // namespace muster
