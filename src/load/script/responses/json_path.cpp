#include "load/script/responses/json_path.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "load/script/responses/search.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

class JsonEvaluator {
 public:
  using Nodes = std::vector<const JsonValue*>;

  explicit JsonEvaluator(const JsonValue& root) : root_(root) {}

  Nodes select(const JsonPath& path, const JsonValue& current) const {
    Nodes nodes{path.is_relative ? &current : &root_};
    for (const JsonSegment& segment : path.segments) {
      Nodes next;
      for (const JsonValue* node : nodes) apply(segment, *node, next);
      nodes = std::move(next);
    }
    return nodes;
  }

 private:
  using Kind = JsonExpression::Kind;
  using Type = JsonValue::Type;

  void apply(const JsonSegment& segment, const JsonValue& node, Nodes& found) const {
    for (const JsonSelector& selector : segment.selectors) apply(selector, node, found);
    if (!segment.descends) return;
    for (const JsonValue& item : node.items) apply(segment, item, found);
  }

  void apply(const JsonSelector& selector, const JsonValue& node, Nodes& found) const {
    using Selects = JsonSelector::Kind;
    if (selector.kind == Selects::wildcard || selector.kind == Selects::filter) {
      for (const JsonValue& item : node.items) {
        if (selector.filter.empty() || holds_for(selector.filter.front(), item)) found.push_back(&item);
      }
    } else if (node.type != Type::array) {
      const JsonValue* member = selector.kind <= Selects::key ? node.member(selector.name) : nullptr;
      if (member != nullptr) found.push_back(member);
    } else if (selector.kind == Selects::slice) {
      slice(selector, node.items, found);
    } else if (selector.kind != Selects::name) {
      std::int64_t index = selector.start.value_or(0);
      const char* const end = selector.name.data() + selector.name.size();
      if (!selector.start && (selector.name.empty() || std::from_chars(selector.name.data(), end, index).ptr != end))
        return;
      if (index < 0) index += std::ssize(node.items);
      if (index >= 0 && index < std::ssize(node.items)) found.push_back(&node.items[index]);
    }
  }

  static void slice(const JsonSelector& selector, const std::vector<JsonValue>& items, Nodes& found) {
    if (selector.step == 0) return;
    const std::int64_t size = std::ssize(items);
    const bool forward = selector.step > 0;
    const std::int64_t least = forward ? 0 : -1;
    const std::int64_t most = forward ? size : size - 1;
    const auto bound = [&](std::optional<std::int64_t> index, std::int64_t otherwise) {
      return index ? std::clamp(*index < 0 ? *index + size : *index, least, most) : otherwise;
    };
    const std::int64_t end = bound(selector.end, forward ? most : least);
    for (std::int64_t at = bound(selector.start, forward ? least : most); forward ? at < end : at > end;
         at += selector.step) {
      found.push_back(&items[at]);
    }
  }

  /// A long double tells 64-bit identifiers apart.
  static long double number_in(const JsonValue& value) { return std::strtold(value.text.c_str(), nullptr); }

  static bool are_equal(const JsonValue& left, const JsonValue& right) {
    if (left.type != right.type || left.items.size() != right.items.size()) return false;
    if (left.type == Type::number) return number_in(left) == number_in(right);
    if (left.type != Type::object)
      return left.text == right.text && std::ranges::equal(left.items, right.items, are_equal);
    return std::ranges::all_of(left.items, [&](const JsonValue& item) {
      const JsonValue* other = right.member(item.key);
      return other != nullptr && are_equal(item, *other);
    });
  }

  static bool is_less(const JsonValue& left, const JsonValue& right) {
    if (left.type != right.type) return false;
    return left.type == Type::number ? number_in(left) < number_in(right)
                                     : left.type == Type::string && left.text < right.text;
  }

  /// Null for the RFC's "Nothing". A number that a function works out is kept in `computed`.
  const JsonValue* value_of(const JsonExpression& expression, const JsonValue& current, JsonValue& computed) const {
    const auto number = [&](std::size_t count) { return &(computed = {Type::number, std::to_string(count)}); };
    if (expression.kind == Kind::literal) return &expression.literal;
    if (expression.kind == Kind::length) {
      const JsonValue* value = value_of(expression.operands.front(), current, computed);
      if (value == nullptr || value->type < Type::string) return nullptr;
      const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
      return number(value->type == Type::string ? std::ranges::count_if(value->text, starts_character)
                                                : value->items.size());
    }
    const Nodes nodes =
        select(expression.kind == Kind::path ? expression.path : expression.operands.front().path, current);
    if (expression.kind == Kind::count) return number(nodes.size());
    return nodes.size() == 1 ? nodes.front() : nullptr;
  }

  bool holds_for(const JsonExpression& expression, const JsonValue& current) const {
    const auto is_true = [&](const JsonExpression& operand) { return holds_for(operand, current); };
    const Kind kind = expression.kind;
    if (kind == Kind::any) return std::ranges::any_of(expression.operands, is_true);
    if (kind == Kind::all) return std::ranges::all_of(expression.operands, is_true);
    if (kind == Kind::negation) return !is_true(expression.operands.front());
    if (kind == Kind::path) return !select(expression.path, current).empty();
    JsonValue first;
    JsonValue second;
    const JsonValue* left = value_of(expression.operands.front(), current, first);
    const JsonValue* right = value_of(expression.operands.back(), current, second);
    if (left == nullptr || right == nullptr) return left == right && (kind == Kind::equal || kind == Kind::at_most);
    if (kind < Kind::match)
      return (kind != Kind::less && are_equal(*left, *right)) || (kind != Kind::equal && is_less(*left, *right));
    if (left->type != Type::string || right->type != Type::string) return false;
    return find({kind == Kind::match ? "\\A(?:" + right->text + ")\\z" : right->text, true}, left->text).has_value();
  }

  const JsonValue& root_;
};

}  // namespace

std::vector<const JsonValue*> JsonPath::select(const JsonValue& root) const {
  return JsonEvaluator(root).select(*this, root);
}

}  // namespace muster::load
