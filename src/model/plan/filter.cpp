#include "model/plan/filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "model/plan/one_test.h"

namespace muster {
namespace {

constexpr std::string_view special = "\\()&|=!~";
constexpr int deepest_nesting = 200;

/// What a property means for a test whose runner does not set it.
std::optional<std::string_view> standard_value(std::string_view property, const TestCase& test,
                                               std::string_view source) {
  const std::string_view name = test.name;
  if (property == "fullyqualifiedname" || property == "displayname") return name;
  if (property == "classname") return test.group;
  if (property == "source") return source;
  if (property == "assembly") return source.substr(source.rfind('/') + 1);
  const std::string_view group = test.group;
  const std::size_t dot = group.rfind('.');
  if (property == "class") return group.substr(dot + 1);
  if (property == "namespace") return dot == std::string_view::npos ? "none" : group.substr(0, dot);
  if (property != "name") return std::nullopt;
  if (test.group.empty() || !name.starts_with(test.group)) return name;
  const std::size_t start = name.find_first_not_of(".:", test.group.size());
  return start == test.group.size() || start == std::string_view::npos ? name : name.substr(start);
}

std::string canonical_property(std::string_view property) {
  const std::string name = lower(property);
  return name == "category" ? "testcategory" : name;
}

}  // namespace

class Filter::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Node parse() {
    Node root = list(Kind::any, 0);
    if (at_ < text_.size()) fail(fmt::format("unexpected \"{}\"", text_[at_]));
    return root;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("bad filter \"{}\": {} at column {}", text_.substr(0, 300), cause, at_ + 1),
                     R"(join conditions such as Name~Login with & or |, and put \ before any of \()&|=!~ in a value)");
  }

  bool accept(std::string_view token) {
    while (at_ < text_.size() && trim(text_.substr(at_, 1)).empty()) ++at_;
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  Node list(Kind kind, int depth) {
    Node node{.kind = kind};
    do {
      node.children.push_back(kind == Kind::any ? list(Kind::all, depth) : factor(depth));
    } while (accept(kind == Kind::any ? "|" : "&"));
    return node.children.size() == 1 ? std::move(node.children.front()) : std::move(node);
  }

  Node factor(int depth) {
    if (!accept("(")) return condition();
    if (depth == deepest_nesting) fail(fmt::format("more than {} nested parentheses", deepest_nesting));
    Node inner = list(Kind::any, depth + 1);
    if (!accept(")")) fail("missing \")\"");
    return inner;
  }

  Node condition() {
    const std::string first = word();
    const bool negated = accept("!");
    const bool equals = accept("=");
    if (equals || accept("~")) {
      const std::string property = canonical_property(first);
      const std::string value = property == one_test_property ? percent_decode(word()) : lower(word());
      return {equals ? Kind::equals : Kind::contains, negated, property, value, {}};
    }
    if (negated) fail(R"("!" without "=" or "~")");
    return {Kind::contains, false, "fullyqualifiedname", lower(first), {}};
  }

  std::string word() {
    std::string text;
    for (; at_ < text_.size(); ++at_) {
      if (text_[at_] == '\\') {
        ++at_;
        if (at_ == text_.size() || special.find(text_[at_]) == std::string_view::npos) fail("unknown escape");
      } else if (special.find(text_[at_]) != std::string_view::npos) {
        break;
      }
      text += text_[at_];
    }
    if (trim(text).empty()) fail("missing name or value");
    return std::string(trim(text));
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

Filter::Filter(std::string_view expression) {
  if (!trim(expression).empty()) root_ = Parser(expression).parse();
}

bool Filter::matches(const TestCase& test, std::string_view source) const { return matches(root_, {test, source}); }

bool Filter::may_match_cases(const TestCase& test, std::string_view source) const {
  return matches(root_, {.test = test, .source = source, .is_any_case = !test.case_separator.empty()});
}

bool Filter::matches_case(const TestCase& test, std::string_view source, std::string_view suffix) const {
  return matches(root_, {test, source, suffix});
}

bool Filter::names_case(const Node& node, const Subject& subject, std::string_view test_name) {
  if (subject.case_suffix.empty() && (!subject.is_any_case || node.negated)) return false;
  if (node.property != "fullyqualifiedname" && node.property != "displayname" && node.property != "name") return false;
  const std::string name = lower(test_name);
  const std::string& separator = subject.test.case_separator;
  const std::string_view value = node.value;
  if (subject.is_any_case) {
    if (node.kind == Kind::equals) return value.starts_with(name + separator);
    for (std::size_t at = value.find(separator, 1); at != std::string_view::npos; at = value.find(separator, at + 1)) {
      if (name.ends_with(value.substr(0, at))) return true;
    }
    return false;
  }
  const std::string suffix = lower(subject.case_suffix);
  if (node.kind == Kind::contains) return contains(name + suffix, value);
  // A case's name also stands for the cases within it.
  return (name + suffix + separator).starts_with(node.value + separator) ||
         (node.property == "name" && suffix.ends_with(separator + node.value));
}

bool Filter::matches(const Node& node, const Subject& subject) {
  const TestCase& test = subject.test;
  const auto child_matches = [&](const Node& child) { return matches(child, subject); };
  if (node.kind == Kind::all) return std::ranges::all_of(node.children, child_matches);
  if (node.kind == Kind::any) return std::ranges::any_of(node.children, child_matches);

  if (node.property == one_test_property)
    return names_one_test(node.value, subject.source, test.name, subject.case_suffix) != node.negated;

  const auto fits = [&](std::string_view value) {
    if (names_case(node, subject, value)) return true;
    return node.kind == Kind::equals ? equal_ignoring_case(value, node.value) : contains(lower(value), node.value);
  };
  bool present = false;
  for (const Property& property : test.properties) {
    if (canonical_property(property.name) != node.property) continue;
    if (fits(property.value)) return !node.negated;
    present = true;
  }
  if (present) return node.negated;
  const std::optional<std::string_view> value = standard_value(node.property, test, subject.source);
  const bool found = value ? fits(*value) : node.kind == Kind::equals && node.value == "none";
  return found != node.negated;
}

Strings Filter::standard_properties() {
  return {"FullyQualifiedName", "DisplayName", "Name",    "ClassName", "Namespace", "Class", "Source",
          "TestCategory",       "Category",    "Assembly"};
}

Strings Filter::custom_properties() const {
  Strings found;
  collect_custom_properties(root_, found);
  return found;
}

void Filter::collect_custom_properties(const Node& node, Strings& found) {
  for (const Node& child : node.children) collect_custom_properties(child, found);
  if (node.property.empty() || node.property == one_test_property || standard_value(node.property, {}, {})) return;
  if (std::ranges::find(found, node.property) == found.end()) found.push_back(node.property);
}

std::string Filter::escape(std::string_view value) {
  std::string escaped;
  for (const char c : value) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace muster
