#include "runners/dotnet/arrange/nunit_where.h"

#include <fmt/core.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <memory>

#include "base/error.h"

namespace muster::dotnet {
namespace {

constexpr std::size_t longest_where = 100'000;
constexpr int deepest_where = 200;

/// A condition holds for a test if it holds for the test or for a suite above it: its method, fixture or namespace.
Strings full_names_of(const FoundTest& test) {
  Strings names{test.full_name, test.fixture, test.fixture + "." + test.method};
  for (std::size_t dot = test.type.find('.'); dot != std::string::npos; dot = test.type.find('.', dot + 1)) {
    names.push_back(test.type.substr(0, dot));
  }
  return names;
}

Strings values_of(const std::string& key, const FoundTest& test) {
  if (key == "test") return full_names_of(test);
  if (key == "method") return {test.method};
  if (key == "class") return {test.type};
  const std::size_t dot = test.type.rfind('.');
  const std::string space = dot != std::string::npos ? test.type.substr(0, dot) : "";
  if (key == "namespace") return {space};
  Strings values;
  if (key == "name") {
    values = split(space, '.');
    values.insert(values.end(),
                  {test.display_name, test.method, test.fixture.substr(std::min(dot + 1, test.fixture.size()))});
  }
  for (const Property& property : test.properties) {
    if (property.name == (key == "cat" || key == "Category" ? "TestCategory" : key)) values.push_back(property.value);
  }
  return values;
}

class WhereParser {
 public:
  explicit WhereParser(std::string_view text) : text_(text) {}

  TestPredicate parse() {
    if (text_.size() > longest_where) fail("more than 100,000 characters");
    TestPredicate root = any(0);
    if (skip_space(); !text_.empty()) fail("an unexpected word");
    return root;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("NUnit.Where has {} before \"{}\"", cause, text_.substr(0, 40)),
                     "write conditions such as cat != Slow, or select the tests with --filter");
  }

  void skip_space() { text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size())); }

  std::size_t word_length() const { return std::min(text_.find_first_of(" \t\r\n=!()&|"), text_.size()); }

  bool accept(std::initializer_list<std::string_view> tokens) {
    skip_space();
    for (const std::string_view token : tokens) {
      const bool is_word = token.find_first_of("=!()&|") == std::string_view::npos;
      if (!text_.starts_with(token) || (is_word && word_length() != token.size())) continue;
      text_.remove_prefix(token.size());
      return true;
    }
    return false;
  }

  TestPredicate any(int depth) {
    std::vector parts{all(depth)};
    while (accept({"||", "|", "or", "OR"})) parts.push_back(all(depth));
    return [parts](const FoundTest& test) {
      return std::ranges::any_of(parts, [&](const auto& part) { return part(test); });
    };
  }

  TestPredicate all(int depth) {
    std::vector parts{element(depth)};
    while (accept({"&&", "&", "and", "AND"})) parts.push_back(element(depth));
    return [parts](const FoundTest& test) {
      return std::ranges::all_of(parts, [&](const auto& part) { return part(test); });
    };
  }

  TestPredicate element(int depth) {
    if (depth == deepest_where) fail("more than 200 nested parentheses");
    if (accept({"!", "not", "NOT"})) return std::not_fn(element(depth + 1));
    if (!accept({"("})) return condition();
    TestPredicate inner = any(depth + 1);
    if (!accept({")"})) fail("no \")\"");
    return inner;
  }

  TestPredicate condition() {
    const std::string key = word();
    if (key == "id" || key == "partition") fail(fmt::format("\"{}\", which only NUnit itself can work out,", key));
    const bool lacks_match = accept({"!~"});
    const bool is_pattern = lacks_match || accept({"=~"});
    const bool differs = !is_pattern && accept({"!="});
    if (!is_pattern && !differs && !accept({"==", "="})) fail("no operator");
    const std::string value = word();
    const std::function<bool(const std::string&)> fits =
        is_pattern ? pattern(value) : [value](const std::string& text) { return text == value; };
    return [=](const FoundTest& test) {
      return std::ranges::any_of(values_of(key, test), fits) != (lacks_match || differs);
    };
  }

  std::string word() {
    skip_space();
    if (text_.empty() || word_length() == 0) fail("no name or value");
    const char quote = text_.front();
    std::string word;
    if (quote != '"' && quote != '\'' && quote != '/') {
      word = text_.substr(0, word_length());
      text_.remove_prefix(word.size());
      return word;
    }
    for (text_.remove_prefix(1); !text_.empty() && text_.front() != quote; text_.remove_prefix(1)) {
      if (text_.front() == '\\' && text_.size() > 1) text_.remove_prefix(1);
      word += text_.front();
    }
    text_.remove_prefix(text_.empty() ? 0 : 1);
    return word;
  }

  std::function<bool(const std::string&)> pattern(const std::string& source) const {
    int error = 0;
    PCRE2_SIZE offset = 0;
    const std::shared_ptr<pcre2_code> code(
        pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_UCP | PCRE2_ALT_BSUX, &error, &offset, nullptr),
        pcre2_code_free);
    if (!code) fail("a bad regular expression");
    return [code](const std::string& text) {
      const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                                 pcre2_match_data_free);
      return pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0, match.get(),
                         nullptr) >= 0;
    };
  }

  std::string_view text_;
};

}  // namespace

TestPredicate parse_nunit_where(const std::string& expression) {
  if (trim(expression).empty()) return [](const FoundTest&) { return true; };
  return WhereParser(expression).parse();
}

}  // namespace muster::dotnet
