#include "files/glob.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "platform/files.h"

namespace muster {
namespace {

constexpr std::size_t longest_pattern = 4096;
constexpr std::size_t most_alternatives = 1024;
constexpr std::size_t most_visits_to_a_folder = 1024;

/// What is still to match of each pattern that has come this far, as in "**/x/". Empty for one that has matched.
using Remainders = std::set<std::string_view>;

std::pair<std::string_view, std::string_view> first_part_and_rest(std::string_view remainder) {
  const std::size_t slash = remainder.find('/');
  return {remainder.substr(0, slash), remainder.substr(slash + 1)};
}

/// Follows all patterns at once, so that a folder is read once however many ways lead to it.
class GlobSearch {
 public:
  void visit(const fs::path& path, Remainders remainders) {
    add_skips(remainders);
    if (remainders.erase("") > 0) found_.insert(path.string());
    std::error_code unreadable;
    if (remainders.empty() || !fs::is_directory(path, unreadable)) return;
    count_visit(path, remainders);
    for (auto& [name, next] : steps_from(path, remainders)) visit(path / name, std::move(next));
  }

  /// Goes on through the links at which a `**` stopped.
  void follow_links() {
    while (!links_.empty()) {
      auto link = links_.extract(links_.begin());
      std::error_code gone;
      if (!is_link_to_search(link.key())) continue;
      const std::string real = fs::canonical(link.key(), gone).string();
      std::erase_if(link.mapped(), [&](std::string_view remainder) { return searched_.contains({real, remainder}); });
      visit(link.key(), std::move(link.mapped()));
    }
  }

  std::vector<fs::path> found() const { return {found_.begin(), found_.end()}; }

 private:
  /// "." and an inner `**` match with no step down.
  static void add_skips(Remainders& remainders) {
    for (std::string_view remainder : Remainders(remainders)) {
      while (!remainder.empty()) {
        const auto [part, rest] = first_part_and_rest(remainder);
        const bool may_skip = part.empty() || part == "." || (part == "**" && !rest.empty());
        if (!may_skip || !remainders.insert(rest).second) break;
        remainder = rest;
      }
    }
  }

  std::map<std::string, Remainders> steps_from(const fs::path& folder, const Remainders& remainders) {
    std::map<std::string, Remainders> steps;
    std::vector<std::string_view> wild;
    for (const std::string_view remainder : remainders) {
      const auto [part, rest] = first_part_and_rest(remainder);
      if (has_wildcard(part)) {
        wild.push_back(remainder);
      } else if (!part.empty() && part != "." && platform::stamp_of((folder / part).string())) {
        steps[std::string(part)].insert(rest);
      }
    }
    if (wild.empty()) return steps;
    platform::list_folder(folder.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
      for (const std::string_view remainder : wild) {
        const auto [part, rest] = first_part_and_rest(remainder);
        if (part == "**" && stamp.kind == platform::FileKind::folder) steps[std::string(name)].insert(remainder);
        if (part == "**" && stamp.kind == platform::FileKind::link) links_[folder / name].insert(remainder);
        if (part == "**" ? rest.empty() : name_matches(part, name)) steps[std::string(name)].insert(rest);
      }
    });
    return steps;
  }

  /// Links and ".." can give one folder any number of names.
  void count_visit(const fs::path& folder, const Remainders& remainders) {
    std::error_code gone;
    const std::string real = fs::canonical(folder, gone).string();
    for (const std::string_view remainder : remainders) searched_.emplace(real, remainder);
    if (++visits_[real] > most_visits_to_a_folder && !gone) {
      throw InputError("a pattern goes round in circles at " + folder.string(), "use ** in place of a row of *");
    }
  }

  std::set<std::string> found_;
  std::map<std::string, std::size_t> visits_;
  std::set<std::pair<std::string, std::string_view>> searched_;  ///< Each real folder, with what it was searched for.
  std::map<fs::path, Remainders> links_;
};

std::vector<fs::path> search_for(const std::string& pattern, bool through_links) {
  if (pattern.size() > longest_pattern) {
    throw InputError("a pattern is over the limit of 4,096 bytes: " + pattern.substr(0, 200));
  }
  std::map<fs::path, Strings> by_root;
  for (const std::string& text : expand_braces(pattern)) {
    const fs::path plain(text);
    by_root[plain.root_path()].push_back(plain.relative_path().generic_string() + '/');
  }
  GlobSearch search;
  for (const auto& [root, patterns] : by_root) search.visit(root, {patterns.begin(), patterns.end()});
  if (through_links) search.follow_links();
  return search.found();
}

}  // namespace

std::set<std::string> expand_braces(const std::string& whole) {
  std::set<std::string> patterns{whole};
  for (bool had_braces = true; std::exchange(had_braces, false);) {
    for (const std::string& pattern : std::exchange(patterns, {})) {
      const std::size_t close = pattern.find('}', pattern.find('{'));
      if (close == std::string::npos) {
        patterns.insert(pattern);
        continue;
      }
      had_braces = true;
      const std::size_t open = pattern.rfind('{', close);
      for (const std::string& choice : split(std::string_view(pattern).substr(open + 1, close - open - 1), ',')) {
        patterns.insert(pattern.substr(0, open) + choice + pattern.substr(close + 1));
      }
      if (patterns.size() > most_alternatives) {
        throw InputError(fmt::format("the braces of {} stand for over 1,024 patterns", whole),
                         "use * for some of them");
      }
    }
  }
  return patterns;
}

std::map<std::string, std::vector<std::string>> patterns_by_place(const std::string& whole) {
  std::map<std::string, std::vector<std::string>> places;
  for (const std::string& pattern : expand_braces(whole)) {
    const std::size_t wildcard = pattern.find_first_of("*?");
    places[wildcard == std::string::npos ? pattern : pattern.substr(0, pattern.find_last_of("/\\", wildcard) + 1)]
        .push_back(pattern);
  }
  return places;
}

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?{") != std::string_view::npos; }

bool name_matches(std::string_view pattern, std::string_view name) {
  std::size_t in_pattern = 0;
  std::size_t star = std::string_view::npos;
  std::size_t after_star = 0;
  for (std::size_t in_name = 0; in_name < name.size();) {
    if (in_pattern < pattern.size() && pattern[in_pattern] == '*') {
      star = in_pattern++;
      after_star = in_name;
    } else if (in_pattern < pattern.size() && (pattern[in_pattern] == '?' || pattern[in_pattern] == name[in_name])) {
      ++in_pattern;
      ++in_name;
    } else if (star == std::string_view::npos) {
      return false;
    } else {
      in_pattern = star + 1;
      in_name = ++after_star;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

std::vector<fs::path> glob(const std::string& pattern) { return search_for(pattern, false); }

std::vector<fs::path> glob_through_links(const std::string& pattern) { return search_for(pattern, true); }

bool is_link_to_search(const fs::path& link) {
  std::error_code dangling;
  const fs::path real = fs::canonical(link, dangling);
  return fs::is_directory(real, dangling) && !platform::is_system_path(real) &&
         !is_within(fs::canonical(link.parent_path(), dangling), real);
}

}  // namespace muster
