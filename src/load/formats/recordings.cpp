#include "load/formats/recordings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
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

bool is_password_field(const std::string& name) {
  return find({fmt::format("^{}$", password_field), true, true}, name).has_value();
}

/// A template that gives just these bytes.
std::string quoted_bytes(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += fmt::format("{:02x}", byte);
  return bytes.empty() ? "" : "{{$hex(" + digits + ") | raw}}";
}

void take_secrets_out(std::vector<Step>& steps, Recording& recording) {
  for (Step& step : steps) {
    if (step.request && step.request->visual_studio) recording.take_secrets_out(*step.request);
    take_secrets_out(step.steps, recording);
    take_secrets_out(step.otherwise, recording);
  }
}

}  // namespace

std::string Recording::variable_for(const std::string& name, const std::string& value, const std::string& what) {
  std::string variable = upper(name);
  std::ranges::replace_if(variable, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  variable.erase(variable.find_last_not_of('_') + 1);
  if (variable == "PWD" || variable == "OLDPWD") variable = "PASSWORD";  // A shell sets those.
  if (is_exact_) variable.insert(0, "LOAD_");                            // The test may read variables of its own.
  Strings& values = values_[variable];
  const auto number = std::ranges::find(values, value) - values.begin();
  if (number > 0) variable += fmt::format("_{}", number + 1);
  if (number == std::ssize(values)) {
    values.push_back(value);
    secrets[variable] = value;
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
    if (!found || contains(found->value, opening_)) continue;
    // No variable can hold a NUL.
    const std::string secret(found->value.substr(0, found->value.find('\0')));
    if (secret.empty()) continue;
    const std::string name = percent_decode(named->value);
    const std::string variable = variable_for(name, secret, "the value of the field " + name);
    text.replace(from, secret.size(), opening_ + variable + std::string(filter) + "}}");
  }
  return text;
}

std::string Recording::body_without_passwords(std::string body, const std::string& type, bool is_raw) {
  // A value is escaped by the type of its body, and `curl -d` calls anything a form.
  const bool is_form = contains(type, "x-www-form-urlencoded");
  const std::string_view escaped = is_raw ? " | raw" : "";
  const std::string_view as_it_is = is_form ? " | raw" : escaped;
  if (is_form) body = without_passwords(body, {"(?:^|&)", "=", "[^&]+"}, escaped);
  body = without_passwords(body, {"\"", R"("\s*:\s*")", R"((?:[^"\\]|\\.)++)"},
                           is_raw || contains(type, "json") ? escaped : " | json");
  body = without_passwords(body, {"\"", R"("\s*:\s*)", R"(\d+)"}, as_it_is);
  body = without_passwords(body, {"name=\"", R"("\r\n(?:[^\r\n]+\r\n)*\r\n)", R"([^\r\n]+)"}, as_it_is);
  return without_passwords(body, {R"(<(?:\w+:)?)", R"((?:\s[^<>]*)?(?<!/)>)", R"([^<\s][^<]*)"}, as_it_is);
}

/// Bytes that hold a password become a template, in which all the rest is quoted.
void Recording::take_passwords_out_of_bytes(Request& request, const std::string& type) {
  const bool is_text = valid_utf8(request.body_bytes) == request.body_bytes && request.charset.empty();
  const std::string mark = opening_ = random_hex(16);
  const std::string marked = body_without_passwords(request.body_bytes, type, is_exact_ || !is_text);
  opening_ = "{{";
  if (marked == request.body_bytes) return;
  std::string body;
  for (std::size_t from = 0; from < marked.size();) {
    const std::size_t at = std::min(marked.find(mark, from), marked.size());
    const std::string piece = marked.substr(from, at - from);
    body += is_text ? replace_all(piece, "{{", quoted_bytes("{{")) : quoted_bytes(piece);
    if (at == marked.size()) break;
    from = marked.find("}}", at) + 2;
    body += replace_all(marked.substr(at, from - at), mark, "{{");
  }
  request.body = std::move(body);
  request.body_bytes.clear();
}

void Recording::replace_secret(const std::string& name, std::string& value, const std::string& what) {
  if (!value.empty() && !(is_exact_ && contains(value, "{{"))) value = "{{" + variable_for(name, value, what) + "}}";
}

void Recording::take_password_out(const std::string& name, std::string& value) {
  if (is_password_field(name)) replace_secret(name, value, "the value of the field " + name);
}

void Recording::take_secrets_out(Request& request) {
  replace_secret("password", request.credentials.password, "the password of " + request.credentials.user);
  for (Field& header : request.headers) {
    if (is_secret_name(header.name))
      replace_secret(header.name, header.value, "the value of the header " + header.name);
  }
  for (Field& field : request.query) take_password_out(field.name, field.value);
  take_passwords_out(request);
  for (Request& dependent : request.dependents) take_secrets_out(dependent);
}

void Recording::take_passwords_out(Request& request) {
  const auto header = std::ranges::find(request.headers, "content-type", [](const Field& f) { return lower(f.name); });
  const std::string type = lower(header != request.headers.end() ? header->value : request.content_type);
  request.url = without_passwords(request.url, {"[?&]", "=", "[^&#]+"}, is_exact_ ? " | raw" : "");
  for (Field& field : request.form) {
    if (field.file.empty()) take_password_out(field.name, field.value);
  }
  if (request.body) request.body = body_without_passwords(*request.body, type, is_exact_);
  if (!request.body_bytes.empty()) take_passwords_out_of_bytes(request, type);

  std::string text = request.url + "\n" + request.body.value_or(request.body_bytes);
  for (const Field& field : request.form) text += fmt::format("\n{}={}", field.name, field.value);
  while (const std::optional<Match> variable = find({R"(\{\{[\w$][^}"]*\}\})", true}, text))
    text.erase(variable->begin, variable->end - variable->begin);
  if (masked(text, {}) != text)
    add_once(notes, "a URL or body seems to hold a secret; replace it with an {{env.NAME}}");
}

Recording take_secrets_out(LoadPlan& plan) {
  Recording recording(true);
  for (Scenario& scenario : plan.scenarios) {
    for_each_test(scenario, [&](Test& test) {
      for (auto& [name, value] : test.parameters) recording.take_password_out(name, value);
      take_secrets_out(test.steps, recording);
    });
  }
  return recording;
}

void set_recorded_body(std::string body, Request& request) {
  if (contains(body, "{{") || valid_utf8(body) != body) {
    request.body_bytes = std::move(body);
  } else {
    request.body = std::move(body);
  }
}

}  // namespace muster::load
