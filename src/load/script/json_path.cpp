#include "load/script/json_path.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "load/script/template.h"

namespace muster::load {
namespace {

using Json = nlohmann::json;

// Writing a value out again recurses.
constexpr std::size_t deepest = 200;

bool is_too_deep(const Json& value, std::size_t depth = 0) {
  return value.is_structured() && (depth > deepest || std::ranges::any_of(value, [&](const Json& item) {
                                     return is_too_deep(item, depth + 1);
                                   }));
}

void collect(const Json& value, std::string_view path, std::string_view separators, Strings& found) {
  path.remove_prefix(std::min(path.find_first_not_of(separators), path.size()));
  if (path.empty()) {
    if (is_too_deep(value)) throw StepError("the response's JSON is nested too deeply");
    found.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    return;
  }
  const std::string key(path.substr(0, path.find_first_of(separators)));
  path.remove_prefix(key.size());
  if (key == "*" && value.is_structured()) {
    for (const Json& item : value) collect(item, path, separators, found);
  } else if (value.is_array()) {
    const double index = parse_number(key).value_or(-1);
    if (index >= 0 && index < static_cast<double>(value.size())) {
      collect(value[static_cast<std::size_t>(index)], path, separators, found);
    }
  } else if (const auto member = value.find(key); member != value.end()) {
    collect(*member, path, separators, found);
  }
}

}  // namespace

Strings values_in_json(std::string_view document, std::string_view path) {
  const Json root = Json::parse(document, nullptr, false);
  if (root.is_discarded()) throw StepError("the response is not JSON");
  if (path == "$" || path.starts_with("$.") || path.starts_with("$[")) path.remove_prefix(1);
  Strings found;
  collect(root, path, path.starts_with('/') ? "/" : ".[]", found);
  return found;
}

}  // namespace muster::load
