#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/test_case.h"

namespace muster {

/// An expression in Visual Studio's TestCaseFilter language. The empty one selects everything.
class Filter {
 public:
  /// Throws InputError.
  explicit Filter(std::string_view expression);

  bool matches(const TestCase& test, std::string_view source) const;

  /// Whether it matches the test, or names something that would be one of the test's cases.
  bool may_match_cases(const TestCase& test, std::string_view source) const;

  /// A case goes by its own names and by its test's. `suffix` is what its name adds to the test's.
  bool matches_case(const TestCase& test, std::string_view source, std::string_view suffix) const;

  /// The properties that the expression names and that not every test has, in lower case.
  Strings custom_properties() const;

  /// The names that a filter may use for any test.
  static Strings standard_properties();

  /// `value` as a condition needs it written.
  static std::string escape(std::string_view value);

 private:
  class Parser;

  enum class Kind : std::uint8_t { all, any, equals, contains };

  struct Node {
    Kind kind = Kind::all;
    bool negated = false;
    std::string property;
    std::string value;
    std::vector<Node> children;
  };

  struct Subject {
    const TestCase& test;
    std::string_view source;
    std::string_view case_suffix;
    bool is_any_case = false;
  };

  static bool matches(const Node& node, const Subject& subject);
  static bool names_case(const Node& node, const Subject& subject, std::string_view test_name);
  static void collect_custom_properties(const Node& node, Strings& found);

  Node root_;
};

}  // namespace muster
