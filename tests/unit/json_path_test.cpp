#include "load/script/responses/json_path.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "load/script/template.h"

namespace muster::load {
namespace {

std::string selected(std::string_view path) {
  const JsonValue root =
      JsonValue::parse(
          R"({"a": [3, 5, 1.50, {"b": "j"}, {"b": "kilo", "c": [1]}], "o": {"j j": 1, "'": null}, "id": 9007199254740993, "x-y": true})")
          .value();
  Strings texts;
  for (const JsonValue* value : JsonPath::parse(path).select(root)) texts.push_back(value->plain_text());
  return join(texts, " ");
}

TEST(JsonPaths, SelectAsTheRfcSays) {
  const StringMap cases{{"$.a[0,-3]", "3 1.50"},
                        {"$.a[1:3]", "5 1.50"},
                        {"$.a[2::-2]", "1.50 3"},
                        {"$.a[::0]", ""},
                        {"$.o['j j']", "1"},
                        {R"($.o['\''])", "null"},
                        {"$..b", "j kilo"},
                        {"$.o.*", "1 null"},
                        {"$.a[?@ > 2 && @ != 5]", "3"},
                        {"$.a[?(@.b == 'j' || @ == 1.5)]", R"(1.50 {"b":"j"})"},
                        {"$.a[?@.b && !@.c].b", "j"},
                        {"$.a[?length(@.b) >= 4].b", "kilo"},
                        {"$.a[?count(@.*) == 1].b", "j"},
                        {"$.a[?match(@.b, 'k|j')].b", "j"},
                        {"$.a[?search(@.b, 'il')].b", "kilo"},
                        {"$.a[?value(@..c[0]) == $.o['j j']].b", "kilo"},
                        {"$[?@ == 9007199254740992]", ""},
                        {"$.o[?@.x == @.y]", "1 null"},
                        {"a[4].c", "[1]"},
                        {"/a/3/b", "j"},
                        {"x-y", "true"},
                        {"id", "9007199254740993"}};
  for (const auto& [path, expected] : cases) EXPECT_EQ(selected(path), expected) << path;
}

TEST(JsonPaths, WhatIsNotValidIsRefused) {
  for (const char* path : {"a[0", "a.length()", "$.", "$..", "$[01]", "$[b]", "$['a", "$[?@.a = 1]", "$[?@..a == 1]",
                           "$[?length(@)]", "$[?1]", "$[?size(@) > 1]", "$[?@.a =~ /b/]", "$[?count(1) == 1]", "a b"}) {
    EXPECT_THROW(JsonPath::parse(path), StepError) << path;
  }
}

}  // namespace
}  // namespace muster::load
