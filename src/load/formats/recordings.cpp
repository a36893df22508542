#include "load/formats/recordings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "load/formats/reading.h"
#include "load/http/url.h"
#include "load/script/responses/search.h"
#include "load/script/secrets.h"

namespace muster::load {
namespace {

/// Narrower than `is_secret_name`: the value of a field such as "key" or "password_hint" is part of the test.
constexpr std::string_view password_field =
    R"((?:[\w.%$\[\]-]{0,60}(?:passw(?:or)?d|pwd|pass(?:phrase|code)|secret|api.?key|(?:access|refresh).?token))"
    R"((?:[_-]?(?:confirm(?:ation)?|again|repeat|\d))?(?:\]|%5D)?|pass))";

}  // namespace

std::string Recording::variable_for(const std::string& name, const std::string& value, const std::string& what) {
  std::string variable = upper(name);
  std::ranges::replace_if(variable, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  variable.erase(variable.find_last_not_of('_') + 1);
  if (variable == "PWD" || variable == "OLDPWD") variable = "PASSWORD";  // A shell sets those.
  Strings& values = values_[variable];
  const auto number = std::ranges::find(values, value) - values.begin();
  if (number > 0) variable += fmt::format("_{}", number + 1);
  if (number == std::ssize(values)) {
    values.push_back(value);
    notes.push_back(fmt::format("{} is left out; set it as the variable {}", what, variable));
  }
  return "env." + variable;
}

void Recording::add_header(const std::string& name, const std::string& value, Request& request) {
  static const Strings connection_headers{"content-length",  "connection",      "keep-alive", "transfer-encoding", "te",
                                          "accept-encoding", "proxy-connection"};
  if (name.starts_with(':') || std::ranges::count(connection_headers, lower(name)) > 0) return;
  if (!is_secret_name(name)) return request.headers.push_back({name, value});
  const std::optional<Url> url = Url::parse(request.url);
  const std::string what =
      fmt::format("the value of the header {}{}", name, url ? fmt::format(" for {}", url->origin) : "");
  request.headers.push_back({name, "{{" + variable_for(name, value, what) + "}}"});
}

std::string Recording::without_passwords(std::string text, const FieldSyntax& syntax, std::string_view filter) {
  const Search field{fmt::format("{}({}){}", syntax.before_name, password_field, syntax.after_name), true, true};
  const Search value{fmt::format(R"(\G{})", syntax.value), true};
  for (std::size_t from = 0; const std::optional<Match> named = find(field, text, from);) {
    from = named->end;
    const std::optional<Match> found = find(value, text, from);
    if (!found) continue;
    const std::string name = percent_decode(named->value);
    const std::string variable = variable_for(name, std::string(found->value), "the value of the field " + name);
    text.replace(from, found->end - from, "{{" + variable + std::string(filter) + "}}");
  }
  return text;
}

void Recording::take_passwords_out(Request& request) {
  const auto header = std::ranges::find(request.headers, "content-type", [](const Field& f) { return lower(f.name); });
  const std::string type = lower(header != request.headers.end() ? header->value : request.content_type);
  request.url = without_passwords(request.url, {"[?&]", "=", "[^&#]+"});
  for (Field& field : request.form) {
    if (!field.value.empty() && field.file.empty() &&
        find({fmt::format("^{}$", password_field), true, true}, field.name))
      field.value = "{{" + variable_for(field.name, field.value, "the value of the field " + field.name) + "}}";
  }
  if (std::optional<std::string>& body = request.body) {
    // A value is escaped by the type of its body, and `curl -d` calls anything a form.
    const bool is_form = contains(type, "x-www-form-urlencoded");
    const std::string_view as_it_is = is_form ? " | raw" : "";
    if (is_form) body = without_passwords(*body, {"(?:^|&)", "=", "[^&]+"});
    body = without_passwords(*body, {"\"", R"("\s*:\s*")", R"((?:[^"\\]|\\.)++)"},
                             contains(type, "json") ? "" : " | json");
    body = without_passwords(*body, {"\"", R"("\s*:\s*)", R"(\d+)"}, as_it_is);
    body = without_passwords(*body, {"name=\"", R"("\r\n\r\n)", R"([^\r\n]+)"}, as_it_is);
    body = without_passwords(*body, {R"(<(?:\w+:)?)", R"((?:\s[^<>]*)?(?<!/)>)", R"([^<\s][^<]*)"}, as_it_is);
  }

  std::string text = request.url + "\n" + request.body.value_or(request.body_bytes);
  for (const Field& field : request.form) text += fmt::format("\n{}={}", field.name, field.value);
  while (const std::optional<Match> variable = find({R"(\{\{env\.[^}]*\}\})", true}, text))
    text.erase(variable->begin, variable->end - variable->begin);
  if (masked(text, {}) != text)
    add_once(notes, "a URL or body seems to hold a secret; replace it with an {{env.NAME}}");
}

void set_recorded_body(std::string body, Request& request) {
  if (contains(body, "{{") || valid_utf8(body) != body) {
    request.body_bytes = std::move(body);
  } else {
    request.body = std::move(body);
  }
}

}  // namespace muster::load
