#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "base/text.h"
#include "load/script/responses/json_path.h"
#include "load/script/responses/search.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

constexpr std::size_t longest_json_path = 1000;

class JsonPathParser {
 public:
  explicit JsonPathParser(std::string_view text) : text_(text), rest_(text) {}

  JsonPath whole() {
    JsonPath path;
    if (rest_ == "$" || rest_.starts_with("$.") || rest_.starts_with("$[") || rest_.starts_with("$ ")) {
      take("$");
    } else if (!rest_.empty() && !rest_.starts_with('[') && !rest_.starts_with('.')) {
      path.segments.push_back({false, {shorthand()}});
    }
    add_segments(path);
    if (!rest_.empty()) refuse("a . or [ must come");
    return path;
  }

 private:
  using Kind = JsonExpression::Kind;

  [[noreturn]] void refuse(std::string_view cause) const {
    throw StepError(
        fmt::format("the JSON path {} is not valid: {} at character {}; write it as in items[0].id, $..id or "
                    "$.items[?@.kind == 'book']",
                    text_, cause, text_.size() - rest_.size() + 1));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool take_spaced(std::string_view token) {
    skip_space();
    const bool found = take(token);
    skip_space();
    return found;
  }

  void expect(std::string_view token) {
    skip_space();
    if (!take(token)) refuse(fmt::format("a {} must come", token));
  }

  template <class Predicate>
  std::string_view take_while(Predicate belongs) {
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    rest_.remove_prefix(word.size());
    return word;
  }

  static bool is_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 0x7F; }

  /// Outside a filter it takes more than the RFC does, such as content-type and items.0, where that has one meaning.
  JsonSelector shorthand() {
    if (take("*")) return {JsonSelector::Kind::wildcard};
    const std::string_view name =
        take_while([&](char c) { return is_word(c) || (filters_ == 0 && contains("-@$#:", {&c, 1})); });
    if (name.empty()) refuse("a name must come");
    return {JsonSelector::Kind::key, std::string(name)};
  }

  void add_segments(JsonPath& path) {
    while (true) {
      const std::string_view before = rest_;
      skip_space();
      JsonSegment segment{.descends = take("..")};
      const bool has_dot = segment.descends || take(".");
      if (take("[")) {
        do {
          segment.selectors.push_back(selector());
        } while (take_spaced(","));
        expect("]");
      } else if (has_dot) {
        segment.selectors.push_back(shorthand());
      } else {
        rest_ = before;
        return;
      }
      path.segments.push_back(std::move(segment));
    }
  }

  bool at_quote() const { return rest_.starts_with('\'') || rest_.starts_with('"'); }

  JsonValue quoted() {
    const char quote = rest_.front();
    std::string json = "\"";
    for (rest_.remove_prefix(1); !take({&quote, 1});) {
      if (rest_.size() < 2) refuse("a quote is never closed");
      if (quote == '\'' && take("\\'")) {
        json += '\'';
        continue;
      }
      const std::size_t size = rest_.front() == '\\' ? 2 : 1;
      json.append(rest_.front() == '"' ? "\\" : "").append(rest_.substr(0, size));
      rest_.remove_prefix(size);
    }
    std::optional<JsonValue> value = JsonValue::parse(json + '"');
    if (!value) refuse("a string has a bad escape");
    return std::move(*value);
  }

  std::optional<std::int64_t> integer() {
    constexpr std::int64_t largest = (std::int64_t{1} << 53U) - 1;
    const std::string_view word = take_while([](unsigned char c) { return std::isdigit(c) != 0 || c == '-'; });
    if (word.empty()) return std::nullopt;
    std::int64_t number = 0;
    std::from_chars(word.data(), word.data() + word.size(), number);
    if (std::to_string(number) != word || number > largest || number < -largest)
      refuse("an index must be a whole number");
    return number;
  }

  JsonSelector selector() {
    skip_space();
    if (at_quote()) return {JsonSelector::Kind::name, quoted().text};
    if (take("*")) return {JsonSelector::Kind::wildcard};
    if (take("?")) {
      ++filters_;
      JsonSelector filter{.kind = JsonSelector::Kind::filter, .filter = {alternatives()}};
      --filters_;
      return filter;
    }
    JsonSelector place{.kind = JsonSelector::Kind::index, .start = integer()};
    if (take_spaced(":")) {
      place.kind = JsonSelector::Kind::slice;
      place.end = integer();
      if (take_spaced(":")) place.step = integer().value_or(1);
    } else if (!place.start) {
      refuse("a quoted name, an index, a slice, * or a filter must come");
    }
    return place;
  }

  JsonExpression alternatives() {
    JsonExpression any{Kind::any};
    do {
      JsonExpression& all = any.operands.emplace_back(JsonExpression{Kind::all});
      do {
        all.operands.push_back(condition());
      } while (take_spaced("&&"));
    } while (take_spaced("||"));
    return any;
  }

  JsonExpression condition() {
    if (take_spaced("!")) return {Kind::negation, {rest_.starts_with('(') ? condition() : as_test(operand())}};
    if (take("(")) {
      JsonExpression inner = alternatives();
      expect(")");
      return inner;
    }
    JsonExpression left = operand();
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!take_spaced(sign)) continue;
      const Kind kind = sign == "==" || sign == "!=" ? Kind::equal : sign.size() == 1 ? Kind::less : Kind::at_most;
      JsonExpression comparison{kind, {as_value(left), as_value(operand())}};
      if (sign.front() == '>') std::swap(comparison.operands.front(), comparison.operands.back());
      return sign == "!=" ? JsonExpression{Kind::negation, {comparison}} : comparison;
    }
    return as_test(std::move(left));
  }

  JsonExpression as_test(JsonExpression expression) const {
    if (expression.kind != Kind::path && expression.kind < Kind::match) refuse("a comparison must come");
    return expression;
  }

  JsonExpression as_value(JsonExpression expression) const {
    const auto is_single = [](const JsonSegment& segment) {
      return !segment.descends && segment.selectors.size() == 1 &&
             segment.selectors.front().kind <= JsonSelector::Kind::index;
    };
    if (expression.kind >= Kind::match || !std::ranges::all_of(expression.path.segments, is_single))
      refuse("only a single value can be compared");
    return expression;
  }

  JsonExpression operand() {
    skip_space();
    if (at_quote()) return {.literal = quoted()};
    if (const bool is_relative = take("@"); is_relative || take("$")) {
      JsonExpression query{.kind = Kind::path, .path = {is_relative}};
      add_segments(query.path);
      return query;
    }
    const std::string_view word = take_while([](char c) { return is_word(c) || contains("+-.", {&c, 1}); });
    if (take("(")) return function(word);
    std::optional<JsonValue> literal = JsonValue::parse(word);
    if (!literal) refuse("a value must come");
    return {.literal = std::move(*literal)};
  }

  JsonExpression function(std::string_view name) {
    static const std::map<std::string_view, Kind> kinds{{"length", Kind::length},
                                                        {"count", Kind::count},
                                                        {"value", Kind::value},
                                                        {"match", Kind::match},
                                                        {"search", Kind::search}};
    if (!kinds.contains(name)) refuse("the functions are length, count, value, match and search");
    JsonExpression call{kinds.at(name), {operand()}};
    if (call.kind != Kind::count && call.kind != Kind::value) {
      as_value(call.operands.front());
    } else if (call.operands.front().kind != Kind::path) {
      refuse("count and value take a path");
    }
    if (call.kind >= Kind::match) {
      expect(",");
      const JsonExpression& pattern = call.operands.emplace_back(as_value(operand()));
      if (pattern.literal.type == JsonValue::Type::string) find({pattern.literal.text, true}, {});
    }
    expect(")");
    return call;
  }

  std::string_view text_;
  std::string_view rest_;
  unsigned filters_ = 0;
};

/// RFC 6901.
JsonPath path_of_pointer(std::string_view pointer) {
  JsonPath path;
  for (const std::string& key : split(pointer.substr(1), '/')) {
    const JsonSelector selector{key == "*" ? JsonSelector::Kind::wildcard : JsonSelector::Kind::key,
                                replace_all(replace_all(key, "~1", "/"), "~0", "~")};
    path.segments.push_back({false, {selector}});
  }
  return path;
}

}  // namespace

JsonPath JsonPath::parse(std::string_view text) {
  if (text.size() > longest_json_path) throw StepError("a JSON path has at most 1,000 bytes");
  return text.starts_with('/') ? path_of_pointer(text) : JsonPathParser(text).whole();
}

}  // namespace muster::load
