#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::load {

/// A JSON value whose numbers keep their text, and whose members their order.
struct JsonValue {
  enum class Type : std::uint8_t { null, boolean, number, string, array, object };

  Type type = Type::null;
  std::string text;  ///< Of a value that is neither an array nor an object.
  std::string key;   ///< Its name in the object that holds it.
  std::vector<JsonValue> items;

  /// Nothing unless it is JSON of at most 512 levels.
  static std::optional<JsonValue> parse(std::string_view document);

  const JsonValue* member(std::string_view name) const;

  /// As JSON, but for a string, which comes without its quotes.
  std::string plain_text() const;
};

/// Appends `text` as it is written between the quotes of a JSON string.
void append_json_escaped(std::string& out, std::string_view text);

}  // namespace muster::load
