#pragma once

// Hosts leave fields out or set them to null, and differ from version to version in which.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace muster::dotnet {

using Json = nlohmann::json;

/// Null when absent.
inline const Json& field(const Json& object, std::string_view name) {
  static const Json absent;
  const auto found = object.find(name);
  return found != object.end() ? *found : absent;
}

/// Empty for null.
inline std::string as_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "" : value.dump();
}

inline std::string text_field(const Json& object, std::string_view name) { return as_text(field(object, name)); }

/// Throws Error unless it is JSON. Half of a surrogate pair, which a test's name may hold, becomes U+FFFD.
Json parse_message(std::string_view message);

}  // namespace muster::dotnet
