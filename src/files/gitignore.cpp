#include "files/gitignore.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <regex>
#include <span>
#include <tuple>

#include "base/text.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster {
namespace {

constexpr std::uintmax_t largest_ignore_file = std::uintmax_t{16} * 1024 * 1024;
constexpr Seconds git_patience_s = 60;

/// Takes one character, which may be escaped, from the front of a pattern that is not empty.
unsigned char take_literal(std::string_view& pattern) {
  if (pattern.front() == '\\' && pattern.size() > 1) pattern.remove_prefix(1);
  const auto literal = static_cast<unsigned char>(pattern.front());
  pattern.remove_prefix(1);
  return literal;
}

/// Takes the rest of a `[...]` from the front of `pattern`, and says whether it admits `character`.
bool take_set(std::string_view& pattern, unsigned char character) {
  const bool negated = pattern.starts_with('!') || pattern.starts_with('^');
  if (negated) pattern.remove_prefix(1);
  bool listed = false;
  for (bool first = true; !pattern.empty(); first = false) {
    if (pattern.front() == ']' && !first) {
      pattern.remove_prefix(1);
      return listed != negated;
    }
    if (const std::size_t end = pattern.find(":]", 2); pattern.starts_with("[:") && end != std::string_view::npos) {
      const std::regex_traits<char> classes;
      const std::string_view name = pattern.substr(2, end - 2);
      listed |= classes.isctype(static_cast<char>(character), classes.lookup_classname(name.begin(), name.end()));
      pattern.remove_prefix(end + 2);
      continue;
    }
    const unsigned char low = take_literal(pattern);
    listed |= character == low;
    if (pattern.size() > 1 && pattern.front() == '-' && pattern[1] != ']') {
      pattern.remove_prefix(1);
      const unsigned char high = take_literal(pattern);
      listed |= low <= character && character <= high;
    }
  }
  return false;
}

/// Takes what stands for one character from the front of a pattern that is not empty.
bool take_one(std::string_view& pattern, unsigned char character) {
  if (pattern == "\\") return false;
  if (pattern.front() != '?' && pattern.front() != '[') return take_literal(pattern) == character;
  const bool is_set = pattern.front() == '[';
  pattern.remove_prefix(1);
  return !is_set || take_set(pattern, character);
}

bool part_matches(std::string_view pattern, std::string_view name) {
  // On a mismatch only the last star need swallow more, which keeps a pattern of many stars quick.
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!name.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star.emplace(pattern, name);
    } else if (!pattern.empty() && take_one(pattern, static_cast<unsigned char>(name.front()))) {
      name.remove_prefix(1);
    } else if (after_star) {
      after_star->second.remove_prefix(1);
      std::tie(pattern, name) = *after_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

/// The same method one level up, with `**` as the star.
bool parts_match(std::span<const std::string> patterns, std::span<const std::string> names) {
  std::optional<std::pair<std::span<const std::string>, std::span<const std::string>>> after_stars;
  while (!names.empty()) {
    if (!patterns.empty() && patterns.front() == "**") {
      patterns = patterns.subspan(1);
      after_stars.emplace(patterns, names);
    } else if (!patterns.empty() && part_matches(patterns.front(), names.front())) {
      patterns = patterns.subspan(1);
      names = names.subspan(1);
    } else if (after_stars) {
      after_stars->second = after_stars->second.subspan(1);
      std::tie(patterns, names) = *after_stars;
    } else {
      return false;
    }
  }
  return patterns.empty();
}

std::string_view without_trailing_blanks(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
  return line;
}

void add_file(IgnoreRules& rules, const fs::path& file, const std::string& folder) {
  std::error_code unreadable;
  if (fs::is_regular_file(file, unreadable)) rules.add(read_text_file(file, largest_ignore_file), folder);
}

std::optional<fs::path> repository_of(fs::path folder) {
  for (std::error_code unreadable; !fs::exists(folder / ".git", unreadable); folder = folder.parent_path()) {
    if (!folder.has_relative_path()) return std::nullopt;
  }
  return folder;
}

/// A folder as its rules know it.
struct Place {
  fs::path path;
  std::string relative;
  IgnoreRules rules;  ///< Those of the folders above it.
};

Place place_in(const fs::path& repository, const fs::path& top) {
  Place place{repository};
  add_file(place.rules, repository / ".git/info/exclude", "");
  for (const fs::path& name : top.lexically_relative(repository)) {
    if (name == "." || name.empty()) continue;
    add_file(place.rules, place.path / ".gitignore", place.relative);
    // The rules that shut out the whole folder can say nothing useful about what it holds.
    if (place.rules.ignores(place.relative + name.string(), true)) return {top};
    place.path /= name;
    place.relative += name.string() + '/';
  }
  return place;
}

/// Files added with `git add --force`. Only git can read its index.
Strings tracked_though_ignored(const fs::path& top) {
  const StringMap environment = platform::environment();
  if (!platform::find_program("git", environment)) return {};
  const platform::Completed listing = platform::run_to_end(
      {{"git", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"}, top, environment}, git_patience_s);
  return listing.status.succeeded() ? split(listing.output, '\0') : Strings();
}

}  // namespace

void IgnoreRules::add(std::string_view text, const std::string& folder) {
  for (const std::string& line : split(text, '\n')) {
    std::string_view pattern = without_trailing_blanks(line);
    if (pattern.starts_with('#')) continue;
    Rule rule{.folder = folder, .negated = pattern.starts_with('!'), .folders_only = pattern.ends_with('/')};
    if (rule.negated) pattern.remove_prefix(1);
    if (rule.folders_only) pattern.remove_suffix(1);
    if (pattern.empty()) continue;

    const bool anchored = contains(pattern, "/");
    if (pattern.starts_with('/')) pattern.remove_prefix(1);
    rule.parts = split(pattern, '/');
    if (!anchored) rule.parts.insert(rule.parts.begin(), "**");
    // `logs/**` is all that the folder holds, and not the folder itself.
    if (rule.parts.back() == "**") rule.parts.emplace_back("*");
    rules_.push_back(std::move(rule));
  }
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  const Strings names = split(path, '/');
  for (const Rule& rule : std::views::reverse(rules_)) {
    if ((rule.folders_only && !is_folder) || !path.starts_with(rule.folder)) continue;
    const auto depth = static_cast<std::size_t>(std::ranges::count(rule.folder, '/'));
    if (parts_match(rule.parts, std::span(names).subspan(depth))) return !rule.negated;
  }
  return false;
}

std::vector<fs::path> files_not_ignored(const fs::path& top, const std::function<bool(const fs::path&)>& is_unwanted) {
  const std::optional<fs::path> repository = repository_of(top);
  std::vector<fs::path> found;
  for (std::vector<Place> pending{repository ? place_in(*repository, top) : Place{top}}; !pending.empty();) {
    Place place = std::move(pending.back());
    pending.pop_back();
    add_file(place.rules, place.path / ".gitignore", place.relative);
    platform::list_folder(place.path.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
      const bool is_folder = stamp.kind == platform::FileKind::folder;
      const std::string relative = place.relative + std::string(name);
      if (name == ".git" || stamp.kind == platform::FileKind::other || place.rules.ignores(relative, is_folder)) return;
      const fs::path path = place.path / name;
      if (stamp.kind != platform::FileKind::file && is_unwanted(path)) return;
      found.push_back(path);
      if (is_folder) pending.push_back({path, relative + '/', place.rules});
    });
  }
  for (const std::string& name : repository ? tracked_though_ignored(top) : Strings()) {
    if (!name.empty() && platform::stamp_of((top / name).string())) found.push_back(top / name);
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace muster
