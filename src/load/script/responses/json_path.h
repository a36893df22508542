#pragma once

// JSONPath, as RFC 9535 defines it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load/script/responses/json_value.h"

namespace muster::load {

struct JsonExpression;

struct JsonSelector {
  /// A `key` is a name in an object, and an index in an array.
  enum class Kind : std::uint8_t { name, key, index, wildcard, slice, filter };

  Kind kind = Kind::name;
  std::string name;
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;
  std::int64_t step = 1;
  std::vector<JsonExpression> filter;  ///< One, for a filter.
};

struct JsonSegment {
  bool descends = false;
  std::vector<JsonSelector> selectors;
};

struct JsonPath {
  bool is_relative = false;
  std::vector<JsonSegment> segments;

  /// Also takes a path without its "$.", and a JSON pointer. Throws StepError.
  static JsonPath parse(std::string_view text);

  std::vector<const JsonValue*> select(const JsonValue& root) const;
};

struct JsonExpression {
  enum class Kind : std::uint8_t {
    any,
    all,
    negation,
    equal,
    less,
    at_most,
    literal,
    path,
    length,
    count,
    value,
    match,
    search
  };

  Kind kind = Kind::literal;
  std::vector<JsonExpression> operands;
  JsonValue literal;
  JsonPath path;
};

}  // namespace muster::load
