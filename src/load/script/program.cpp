#include "load/script/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "base/error.h"
#include "base/version.h"
#include "formats/encodings.h"
#include "load/script/secrets.h"

namespace muster::load {
namespace {

template <class Action>
void at(const std::string& place, Action action) {
  try {
    action();
  } catch (const Error& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()), error.hint());
  } catch (const StepError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
}

std::size_t start_of_path(std::string_view url) {
  const std::size_t scheme = url.find("://");
  return url.find_first_of("/?", scheme < url.find_first_of("/?") ? scheme + 3 : 0);
}

/// From the URL as it is written, so that all the values of a {{name}} make one series.
std::string name_for(const Request& request) {
  if (!request.name.empty()) return request.name;
  std::string_view url = std::string_view(request.url).substr(0, request.url.find('?'));
  const std::size_t path = start_of_path(url);
  if (path != std::string_view::npos) url.remove_prefix(path);
  return fmt::format("{} {}", request.method, path == std::string_view::npos && contains(url, "://") ? "/" : url);
}

void check_token(const std::string& word, std::string_view what) {
  if (!is_token(word)) {
    throw InputError(fmt::format("\"{}\" cannot be {}", printable_line(word), what), "use letters, digits and -");
  }
}

const Field* header_named(const std::vector<Field>& headers, std::string_view name) {
  const auto found = std::ranges::find(headers, lower(name), [](const Field& header) { return lower(header.name); });
  return found == headers.end() ? nullptr : &*found;
}

void add_line(Names& names, Template& to, const std::string& name, std::string_view value) {
  check_token(name, "the name of a header");
  to.add_text(name + ": ");
  names.append(to, value, {Escape::header});
  to.add_text("\r\n");
}

void add_pairs(Names& names, Template& to, const std::vector<Field>& fields, Escape escape,
               const std::string& charset) {
  for (const Field& field : fields) {
    if (&field != &fields.front()) to.add_text("&");
    names.append(to, field.name, {field.encode ? escape : Escape::none, charset});
    if (!field.name.empty()) to.add_text("=");
    names.append(to, field.value, {field.encode ? escape : Escape::none, charset});
  }
}

}  // namespace

Program::Program(const Scenario& scenario, Resources& resources, Tallies& tallies)
    : names(scenario, resources), scenario_(scenario), resources_(resources), tallies_(tallies) {
  if (scenario.setup) setup.emplace(prepare(*scenario.setup));
  for (const Test& test : scenario.tests) tests.push_back(prepare(test));
  if (scenario.teardown) teardown.emplace(prepare(*scenario.teardown));
}

Scope Program::new_scope() const {
  Scope scope;
  scope.variables.resize(names.slots().size());
  scope.rows.resize(names.tables().size());
  return scope;
}

Series* Program::series(SeriesKind kind, const std::string& name) {
  return &tallies_.series[{kind, scenario_.name, name}];
}

PreparedTest Program::prepare(const Test& test) {
  names.enter(test);
  PreparedTest prepared{.test = test, .steps = prepare(test.steps), .series = series(SeriesKind::test, test.name)};
  if (!test.target.empty()) prepared.executions = series(SeriesKind::request, test.name);
  at(test.place, [&] {
    for (const auto& [name, value] : test.parameters) {
      if (names.is_written(name)) prepared.first_values.emplace_back(names.slot_of(name), names.compile(value));
    }
  });
  prepared.tables = tables_used_since(0);
  return prepared;
}

std::vector<std::uint32_t> Program::tables_used_since(std::size_t uses) const {
  const std::set<std::uint32_t> tables(names.table_uses().begin() + static_cast<std::ptrdiff_t>(uses),
                                       names.table_uses().end());
  return {tables.begin(), tables.end()};
}

std::string Program::name_for_step(const Step& step) const {
  return step.kind == StepKind::message && step.request->name.empty() ? stream_name_ + " (messages)"
                                                                      : name_for(*step.request);
}

std::vector<Node> Program::prepare(const std::vector<Step>& steps) {
  std::vector<Node> nodes;
  for (const Step& step : steps) {
    const std::size_t uses = names.table_uses().size();
    if (step.kind == StepKind::stream) stream_name_ = name_for_step(step);
    Node& node =
        nodes.emplace_back(Node{.step = step, .steps = prepare(step.steps), .otherwise = prepare(step.otherwise)});
    at(step.place, [&] {
      if (step.request) node.request = std::make_unique<PreparedRequest>(prepare(*step.request, name_for_step(step)));
      if (step.condition) node.condition.emplace(*step.condition, names);
      node.value = names.compile(step.value);
    });
    if (step.advance_data) node.tables = tables_used_since(uses);
    if (step.kind == StepKind::transaction) {
      node.series = series(SeriesKind::transaction, step.name);
    } else if (!step.name.empty()) {
      node.slot = names.slot_of(step.name);
    }
  }
  return nodes;
}

PreparedRequest Program::prepare(const Request& request, const std::string& name) {
  check_token(request.method, "a method");
  if (!request.charset.empty()) to_charset({}, request.charset);
  PreparedRequest prepared{.request = request, .name = name};
  prepare_url(prepared);
  prepare_body(prepared);
  prepare_headers(prepared);
  for (const Extraction& extraction : request.extractions) {
    prepared.needs_body |= prepared.extractions.emplace_back(extraction, names).probe.needs_body();
  }
  for (const Check& check : request.checks) {
    auto& checks = check.probe.source == ValueSource::page_time_ms ? prepared.page_checks : prepared.checks;
    prepared.needs_body |= checks.emplace_back(check, names).probe.needs_body();
  }
  const SeriesKind kind = request.record ? SeriesKind::request : SeriesKind::unrecorded;
  prepared.series = series(kind, name);
  prepared.redirects = series(kind, name + " (redirects)");
  for (const Request& dependent : request.dependents)
    prepared.dependents.push_back(prepare(dependent, name_for(dependent)));
  if (request.parse_dependents) {
    made_up_.push_back(std::make_unique<Request>(Request{.credentials = request.credentials,
                                                         .timeout_s = request.timeout_s,
                                                         .cache = true,
                                                         .record = request.record,
                                                         .visual_studio = request.visual_studio}));
    prepared.found_dependent = std::make_unique<PreparedRequest>(prepare(*made_up_.back(), name + " (dependents)"));
  }
  if (request.parse_dependents || !request.dependents.empty()) prepared.page = series(SeriesKind::page, name);
  return prepared;
}

void Program::prepare_url(PreparedRequest& prepared) {
  const Request& request = prepared.request;
  if (request.url.empty()) return;

  names.append(prepared.url, request.url,
               {.syntax = Syntax(request.visual_studio ? Syntax::Kind::plain : Syntax::Kind::url)});
  std::string start(prepared.url.constant_start());
  if (request.stream == StreamKind::websocket) as_http_url(start);
  const std::optional<Url> url = Url::parse(start);
  const bool has_origin = prepared.url.is_constant() || start_of_path(start) != std::string::npos;
  if (has_origin && !url) {
    const std::string shown = contains(request.url, "@") ? "this" : request.url.substr(0, request.url.find('?'));
    throw InputError(shown + " does not make an http:// or https:// URL",
                     contains(start, "@") ? "give the user and password with `auth`"
                     : request.url.starts_with("{{")
                         ? "give its parameter a value such as http://HOST:PORT, with --param"
                         : "write it in full, as in http://127.0.0.1:8080/items");
  }
  if (has_origin) origins.emplace_back(url->origin);
  prepared.origin_is_extracted =
      !request.visual_studio && names.compile(request.url.substr(0, start_of_path(request.url))).has_extracted_value;
  if (request.query.empty()) return;
  prepared.url.add_text(contains(request.url, "?") ? "&" : "?");
  add_pairs(names, prepared.url, request.query, Escape::url, request.charset);
}

void Program::add_header(PreparedHeaders& to, const Field& header) {
  const std::string name = lower(header.name);
  if (is_secret_name(name)) names.note_secret(header.value);
  if (name == "cookie") {
    if (!to.cookies.empty()) to.cookies.add_text("; ");
    to.cookies_are_inherited = header.inherited;
    return names.append(to.cookies, header.value, {Escape::header});
  }
  const bool is_secret = is_secret_name(name) || names.compile(header.value).may_be_secret;
  add_line(names,
           name == "host"                  ? to.home_only
           : name == "proxy-authorization" ? to.proxy_only
           : !is_secret                    ? to.open
           : header.inherited              ? to.page_only
                                           : to.home_only,
           header.name, header.value);
}

PreparedToken Program::prepare_token(const Request& request) {
  const Credentials& credentials = request.credentials;
  Request& ask =
      *made_up_.emplace_back(std::make_unique<Request>(Request{.method = "POST",
                                                               .url = credentials.token_url,
                                                               .headers = {{"Accept", "application/json"}},
                                                               .form = {{"grant_type", "client_credentials"}},
                                                               .timeout_s = request.timeout_s,
                                                               .follow_redirects = false}));
  if (!credentials.scope.empty()) ask.form.push_back({"scope", credentials.scope});
  if (!credentials.audience.empty()) ask.form.push_back({"audience", credentials.audience});
  if (credentials.in_body) {
    ask.form.insert(ask.form.end(), {{"client_id", credentials.user}, {"client_secret", credentials.password}});
  } else {
    ask.credentials = {credentials.user, credentials.password};
  }
  ask.extractions = {{"$access_token", {ValueSource::json, "access_token"}},
                     {"$expires_in", {ValueSource::json, "expires_in"}, false}};
  return {std::make_unique<PreparedRequest>(prepare(ask, "OAuth token")),
          names.compile(join(
              {credentials.token_url, credentials.user, credentials.password, credentials.scope, credentials.audience},
              "\n")),
          names.slot_of("$access_token"), names.slot_of("$expires_in")};
}

void Program::prepare_credentials(PreparedRequest& prepared, PreparedHeaders& headers) {
  const Credentials& credentials = prepared.request.credentials;
  names.note_secret(credentials.password);
  if (!credentials.bearer.empty()) {
    names.note_secret(credentials.bearer);
    add_header(headers,
               {.name = "Authorization", .value = "Bearer " + credentials.bearer, .inherited = credentials.inherited});
  } else if (!credentials.token_url.empty()) {
    prepared.token = prepare_token(prepared.request);
    Template& to = credentials.inherited ? headers.page_only : headers.home_only;
    to.add_text("Authorization: Bearer ");
    to.add({.kind = Template::Kind::variable,
            .text = "$access_token",
            .slot = prepared.token->token_slot,
            .escape = Escape::header});
    to.add_text("\r\n");
  } else if (!credentials.user.empty()) {
    prepared.basic_credentials = names.compile(credentials.user + ":" + credentials.password);
  }
}

void Program::prepare_headers(PreparedRequest& prepared) {
  const Request& request = prepared.request;
  PreparedHeaders own;
  for (const Field& header : request.headers) {
    const std::string name = lower(header.name);
    if (name == "transfer-encoding") throw InputError("a request cannot set Transfer-Encoding", "remove the header");
    if (name == "content-length" || (name == "content-type" && prepared.body)) continue;
    prepared.names_host |= name == "host";
    add_header(own, header);
  }
  if (header_named(request.headers, "authorization") == nullptr) prepare_credentials(prepared, own);
  const std::vector<Browser> usual{
      {.headers = {
           {"User-Agent", "muster/" + version()}, {"Accept", "*/*"}, {"Accept-Encoding", "gzip, deflate, br"}}}};
  for (const Browser& browser : scenario_.browsers.empty() ? usual : scenario_.browsers) {
    PreparedHeaders& headers = prepared.headers.emplace_back(own);
    for (Field header : browser.headers) {
      header.inherited = true;
      if (header_named(request.headers, header.name) == nullptr) add_header(headers, header);
    }
  }
}

void Program::prepare_body(PreparedRequest& prepared) {
  const Request& request = prepared.request;
  if ((!request.form.empty() && request.content_type == "multipart/form-data") ||
      std::ranges::any_of(request.form, [](const Field& field) { return !field.file.empty(); })) {
    return prepare_multipart(prepared);
  }
  const Field* header = header_named(request.headers, "content-type");
  std::string type = header != nullptr ? header->value : request.content_type;
  if (!request.form.empty()) {
    add_pairs(names, prepared.body.emplace(), request.form, Escape::form, request.charset);
    if (type.empty()) type = "application/x-www-form-urlencoded";
  } else if (request.body) {
    names.append(prepared.body.emplace(), *request.body,
                 {Escape::none, request.charset, request.visual_studio ? Syntax() : Syntax::of_content_type(type)});
  } else if (!request.body_file.empty()) {
    prepared.body.emplace().add_text(resources_.file(request.body_file));
  } else if (!request.body_bytes.empty()) {
    prepared.body.emplace().add_text(request.body_bytes);
  }

  if (prepared.body && !type.empty()) add_line(names, prepared.content_type, "Content-Type", type);
}

void Program::prepare_multipart(PreparedRequest& prepared) {
  const std::string boundary = "muster" + random_hex(16);
  add_line(names, prepared.content_type, "Content-Type", "multipart/form-data; boundary=" + boundary);
  Template& body = prepared.body.emplace();
  const auto add_quoted = [&](const std::string& text) {
    names.append(body, '"' + replace_all(text, "\"", "%22") + '"', {Escape::header});
  };
  for (const Field& field : prepared.request.form) {
    body.add_text("--" + boundary + "\r\nContent-Disposition: form-data; name=");
    add_quoted(field.name);
    if (field.file.empty()) {
      body.add_text("\r\n\r\n");
      names.append(body, field.value, {Escape::none, prepared.request.charset});
    } else {
      body.add_text("; filename=");
      add_quoted((field.unique_name ? "{{$guid(N)}}-" : "") + field.value);
      body.add_text("\r\n");
      add_line(names, body, "Content-Type",
               field.content_type.empty() ? "application/octet-stream" : field.content_type);
      body.add_text("\r\n" + resources_.file(field.file));
    }
    body.add_text("\r\n");
  }
  body.add_text("--" + boundary + "--\r\n");
}

}  // namespace muster::load
