#include "files/path_map.h"

#include <algorithm>
#include <cctype>

namespace muster {
namespace {

bool is_name_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || contains("_-.+~@", {&c, 1});
}

/// Whether a path may start at `at`: not inside another path or a URL, but perhaps after an option such as "-I".
bool may_start_path(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  if (before.empty() || before.ends_with("file://") || (before.size() == 2 && before[0] == '-')) return true;
  return !is_name_character(before.back()) && before.back() != '/';
}

}  // namespace

std::string PathMap::rewrite(std::string_view text) const {
  if (in_place()) return std::string(text);
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const auto begins_here = [&](const std::string& root) {
      return rest.starts_with(root) && (rest.size() == root.size() || !is_name_character(rest[root.size()]));
    };
    if (text[at] == '/' && may_start_path(text, at) && !rest.starts_with(workspace_) &&
        std::ranges::any_of(roots_, begins_here)) {
      result += workspace_;
    }
    result += text[at];
  }
  return result;
}

std::string PathMap::restore(std::string text) const {
  return in_place() ? text : replace_all(std::move(text), workspace_ + "/", "/");
}

}  // namespace muster
