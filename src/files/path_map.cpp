#include "files/path_map.h"

#include <algorithm>
#include <cctype>

#include "platform/conventions.h"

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

bool is_separator(char c) { return c == '/' || c == '\\'; }

bool starts_with_drive(std::string_view path) {
  return path.size() > 2 && path[1] == ':' && is_separator(path[2]) &&
         std::isalpha(static_cast<unsigned char>(path[0])) != 0;
}

/// A Windows client's folder may be spelled in either case and with either separator.
bool starts_with_folder(std::string_view text, const std::string& folder) {
  const std::string_view start = text.substr(0, folder.size());
  const bool same = starts_with_drive(folder)
                        ? starts_with_drive(start) && equal_ignoring_case(shipped_name(start), shipped_name(folder))
                        : start == folder;
  return same && (text.size() == folder.size() || !is_name_character(text[folder.size()]));
}

}  // namespace

bool is_absolute_on_client(std::string_view path) { return path.starts_with('/') || starts_with_drive(path); }

std::string shipped_name(std::string_view client_path) {
  if (!starts_with_drive(client_path)) return std::string(client_path.substr(client_path.starts_with('/') ? 1 : 0));
  return upper(client_path.substr(0, 1)) + replace_all(std::string(client_path.substr(2)), "\\", "/");
}

fs::path shipped_file(const std::string& name) {
  return platform::is_windows ? name.substr(0, 1) + ":" + name.substr(1) : "/" + name;
}

fs::path PathMap::locate(const std::string& client_path) const {
  if (in_place() || client_path.empty()) return workspace_ + client_path;
  return fs::path(workspace_ + "/" + shipped_name(client_path)).make_preferred();
}

std::string PathMap::rewrite(std::string_view text) const {
  if (in_place()) return std::string(text);
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const bool may_start = is_absolute_on_client(rest) && may_start_path(text, at) && !rest.starts_with(workspace_);
    const auto holds = [&](const std::string& root) { return starts_with_folder(rest, root); };
    const auto root = may_start ? std::ranges::find_if(roots_, holds) : roots_.end();
    if (root == roots_.end()) {
      result += text[at++];
      continue;
    }
    // The names below the folder may need this system's separators too.
    std::size_t end = root->size();
    while (end < rest.size() && (is_name_character(rest[end]) || is_separator(rest[end]))) ++end;
    result += locate(std::string(*root).append(rest.substr(root->size(), end - root->size()))).string();
    at += end;
  }
  return result;
}

std::string PathMap::restore(std::string text) const {
  if (in_place()) return text;
  if (platform::is_windows) text = replace_all(std::move(text), replace_all(workspace_, "\\", "/") + "/", "/");
  return replace_all(std::move(text), workspace_ + platform::path_separator, platform::path_separator);
}

}  // namespace muster
