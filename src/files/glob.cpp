#include "files/glob.h"

#include <set>
#include <span>

#include "base/text.h"
#include "platform/files.h"

namespace muster {
namespace {

Strings expand_braces(const std::string& pattern) {
  const std::size_t close = pattern.find('}');
  const std::size_t open = pattern.rfind('{', close);
  if (close == std::string::npos || open == std::string::npos) return {pattern};
  Strings patterns;
  for (const std::string& choice : split(std::string_view(pattern).substr(open + 1, close - open - 1), ',')) {
    const Strings expanded = expand_braces(pattern.substr(0, open) + choice + pattern.substr(close + 1));
    patterns.insert(patterns.end(), expanded.begin(), expanded.end());
  }
  return patterns;
}

void search(const fs::path& path, std::span<const std::string> parts, std::set<std::string>& found) {
  if (parts.empty()) {
    found.insert(path.string());
    return;
  }
  const std::string& part = parts.front();
  std::error_code ignored;
  if (!has_wildcard(part)) {
    const fs::path next = part.empty() || part == "." ? path : path / part;
    if (platform::stamp_of(next.string())) search(next, parts.subspan(1), found);
    return;
  }
  if (!fs::is_directory(path, ignored)) return;
  const bool any_depth = part == "**";
  if (any_depth && parts.size() > 1) search(path, parts.subspan(1), found);
  platform::list_folder(path.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
    if (any_depth && stamp.kind == platform::FileKind::folder) search(path / name, parts, found);
    if (any_depth ? parts.size() == 1 : name_matches(part, name)) search(path / name, parts.subspan(1), found);
  });
}

}  // namespace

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

std::vector<fs::path> glob(const std::string& pattern) {
  std::set<std::string> found;
  for (const std::string& plain : expand_braces(pattern)) {
    const fs::path path(plain);
    search(path.root_path(), split(path.relative_path().generic_string(), '/'), found);
  }
  return {found.begin(), found.end()};
}

}  // namespace muster
