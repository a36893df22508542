#include "load/script/json_path.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "load/script/template.h"

namespace muster::load {
namespace {

using Json = nlohmann::json;

// Writing a value out again recurses.
constexpr std::size_t deepest = 200;
constexpr std::size_t longest_path = 1000;

bool is_too_deep(const Json& value, std::size_t depth = 0) {
  return value.is_structured() && (depth > deepest || std::ranges::any_of(value, [&](const Json& item) {
                                     return is_too_deep(item, depth + 1);
                                   }));
}

bool is_index(std::string_view key) { return !key.empty() && key.find_first_not_of("0123456789") == key.npos; }

[[noreturn]] void refuse_path(std::string_view path) {
  throw StepError(fmt::format(
      "the JSON path {} is not supported; write names, [0] and [*], as in items[0].id, or a pointer, as in /items/0/id",
      path));
}

/// RFC 6901.
Strings keys_of_pointer(std::string_view pointer) {
  Strings keys = split(pointer.substr(1), '/');
  for (std::string& key : keys) key = replace_all(replace_all(std::move(key), "~1", "/"), "~0", "~");
  return keys;
}

Strings keys_of_path(std::string_view path) {
  if (path.size() > longest_path) throw StepError("a JSON path has at most 1,000 bytes");
  if (path.starts_with('/')) return keys_of_pointer(path);
  std::string rest(path);
  if (path == "$" || path.starts_with("$.") || path.starts_with("$[")) {
    rest.erase(0, 1);
  } else if (!path.empty() && !path.starts_with('[') && !path.starts_with('.')) {
    rest.insert(0, ".");
  }
  if (contains(rest, "..")) refuse_path(path);
  rest = replace_all(std::move(rest), ".[", "[");
  Strings keys;
  for (std::size_t at = 0; at < rest.size();) {
    const bool in_brackets = rest[at] == '[';
    const std::size_t end = std::min(rest.find_first_of(in_brackets ? "]" : ".[", at + 1), rest.size());
    const std::string& key = keys.emplace_back(rest.substr(at + 1, end - at - 1));
    const bool is_name = rest[at] == '.' && !key.empty() && key.find_first_of("]()'\"*?|,=<>") == std::string::npos;
    const bool is_closed = in_brackets ? end < rest.size() : rest[at] == '.';
    if (!is_closed || !(is_name || key == "*" || is_index(key)) || trim(key) != key) refuse_path(path);
    at = in_brackets ? end + 1 : end;
  }
  return keys;
}

void collect(const Json& value, std::span<const std::string> keys, Strings& found) {
  if (keys.empty()) {
    if (is_too_deep(value)) throw StepError("the response's JSON is nested too deeply");
    found.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    return;
  }
  const std::string& key = keys.front();
  if (key == "*" && value.is_structured()) {
    for (const Json& item : value) collect(item, keys.subspan(1), found);
  } else if (value.is_array()) {
    const double index = parse_number(key).value_or(-1);
    if (index >= 0 && index < static_cast<double>(value.size())) {
      collect(value[static_cast<std::size_t>(index)], keys.subspan(1), found);
    }
  } else if (const auto member = value.find(key); member != value.end()) {
    collect(*member, keys.subspan(1), found);
  }
}

}  // namespace

void check_json_path(std::string_view path) { keys_of_path(path); }

Strings values_in_json(std::string_view document, std::string_view path) {
  const Strings keys = keys_of_path(path);
  const Json root = Json::parse(document, nullptr, false);
  if (root.is_discarded()) throw StepError("the response is not JSON");
  Strings found;
  collect(root, keys, found);
  return found;
}

}  // namespace muster::load
