#include "load/script/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "base/error.h"
#include "base/version.h"
#include "formats/encodings.h"
#include "load/http/origins.h"
#include "load/http/tls.h"
#include "load/model/measures.h"

namespace muster::load {
namespace {

using Escape = Template::Escape;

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

/// From the URL as it is written, so that all the values of a {{name}} make one series.
std::string name_for(const Request& request) {
  if (!request.name.empty()) return request.name;
  std::string_view url = std::string_view(request.url).substr(0, request.url.find('?'));
  const std::size_t scheme = url.find("://");
  const std::size_t path = url.find('/', scheme == std::string_view::npos ? 0 : scheme + 3);
  if (path != std::string_view::npos) url.remove_prefix(path);
  return fmt::format("{} {}", request.method, path == std::string_view::npos && scheme != path ? "/" : url);
}

void check_token(const std::string& word, std::string_view what) {
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("!#$%&'*+-.^_`|~", {&c, 1});
  };
  if (word.empty() || !std::ranges::all_of(word, is_allowed)) {
    throw InputError(fmt::format("\"{}\" cannot be {}", printable_line(word), what), "use letters, digits and -");
  }
}

const Field* header_named(const std::vector<Field>& headers, std::string_view name) {
  const auto found = std::ranges::find(headers, lower(name), [](const Field& header) { return lower(header.name); });
  return found == headers.end() ? nullptr : &*found;
}

void add_header(Names& names, Template& to, const std::string& name, std::string_view value) {
  check_token(name, "the name of a header");
  to.add_text(name + ": ");
  names.append(to, value, Escape::header);
  to.add_text("\r\n");
}

void add_pairs(Names& names, Template& to, const std::vector<Field>& fields, Escape escape,
               const std::string& charset) {
  for (const Field& field : fields) {
    if (&field != &fields.front()) to.add_text("&");
    names.append(to, field.name, field.encode ? escape : Escape::none, charset);
    if (!field.name.empty()) to.add_text("=");
    names.append(to, field.value, field.encode ? escape : Escape::none, charset);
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
  prepared.tables.assign(names.tables_of_test().begin(), names.tables_of_test().end());
  return prepared;
}

std::vector<Node> Program::prepare(const std::vector<Step>& steps) {
  std::vector<Node> nodes;
  for (const Step& step : steps) {
    Node& node =
        nodes.emplace_back(Node{.step = step, .steps = prepare(step.steps), .otherwise = prepare(step.otherwise)});
    at(step.place, [&] {
      if (step.request)
        node.request = std::make_unique<PreparedRequest>(prepare(*step.request, name_for(*step.request)));
      if (step.condition) node.condition.emplace(*step.condition, names);
      node.value = names.compile(step.value);
    });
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
    auto& checks = check.probe.source == Source::page_time_ms ? prepared.page_checks : prepared.checks;
    prepared.needs_body |= checks.emplace_back(check, names).probe.needs_body();
  }
  prepared.series = series(SeriesKind::request, name);
  prepared.redirects = series(SeriesKind::request, name + " (redirects)");
  for (const Request& dependent : request.dependents)
    prepared.dependents.push_back(prepare(dependent, name_for(dependent)));
  if (request.parse_dependents) {
    made_up_.push_back(std::make_unique<Request>(Request{
        .credentials = request.credentials, .timeout_s = request.timeout_s, .cache = true, .record = request.record}));
    prepared.found_dependent = std::make_unique<PreparedRequest>(prepare(*made_up_.back(), name + " (dependents)"));
  }
  if (request.parse_dependents || !request.dependents.empty()) prepared.page = series(SeriesKind::page, name);
  return prepared;
}

void Program::prepare_url(PreparedRequest& prepared) {
  const Request& request = prepared.request;
  if (request.url.empty()) return;
  names.append(prepared.url, request.url);
  const std::string start(prepared.url.constant_start());
  const std::optional<Url> url = Url::parse(start);
  const std::size_t scheme = start.find("://");
  const bool has_origin =
      prepared.url.is_constant() || start.find('/', scheme == std::string::npos ? 0 : scheme + 3) != std::string::npos;
  if (has_origin && !url) {
    const std::string shown = contains(request.url, "@") ? "this" : request.url.substr(0, request.url.find('?'));
    throw InputError(shown + " does not make an http:// or https:// URL",
                     contains(start, "@") ? "give the user and password with `auth`"
                     : request.url.starts_with("{{")
                         ? "give its parameter a value such as http://HOST:PORT, with --param"
                         : "write it in full, as in http://127.0.0.1:8080/items");
  }
  if (has_origin) origins.emplace_back(url->origin);
  if (request.query.empty()) return;
  prepared.url.add_text(contains(request.url, "?") ? "&" : "?");
  add_pairs(names, prepared.url, request.query, Escape::query, request.charset);
}

void Program::prepare_headers(PreparedRequest& prepared) {
  const Request& request = prepared.request;
  Template own;
  for (const Field& header : request.headers) {
    const std::string name = lower(header.name);
    if (name == "transfer-encoding") throw InputError("a request cannot set Transfer-Encoding", "remove the header");
    if (name == "content-length" || (name == "content-type" && prepared.body)) continue;
    prepared.names_host |= name == "host";
    const bool is_private = name == "host" || name == "authorization" || name == "cookie";
    add_header(names, is_private ? prepared.private_headers : own, header.name, header.value);
  }
  const Credentials& credentials = request.credentials;
  if (header_named(request.headers, "authorization") == nullptr) {
    if (!credentials.bearer.empty()) {
      add_header(names, prepared.private_headers, "Authorization", "Bearer " + credentials.bearer);
    } else if (!credentials.user.empty()) {
      prepared.basic_credentials = names.compile(credentials.user + ":" + credentials.password);
    }
  }
  const std::vector<Browser> usual{
      {.headers = {{"User-Agent", "muster/" + version()}, {"Accept", "*/*"}, {"Accept-Encoding", "gzip, deflate"}}}};
  for (const Browser& browser : scenario_.browsers.empty() ? usual : scenario_.browsers) {
    Template& headers = prepared.headers.emplace_back(own);
    for (const Field& header : browser.headers) {
      if (header_named(request.headers, header.name) == nullptr) add_header(names, headers, header.name, header.value);
    }
  }
}

void Program::prepare_body(PreparedRequest& prepared) {
  const Request& request = prepared.request;
  if (std::ranges::any_of(request.form, [](const Field& field) { return !field.file.empty(); })) {
    return prepare_multipart(prepared);
  }
  std::string type = request.content_type;
  if (!request.form.empty()) {
    add_pairs(names, prepared.body.emplace(), request.form, Escape::form, request.charset);
    if (type.empty()) type = "application/x-www-form-urlencoded";
  } else if (request.body) {
    names.append(prepared.body.emplace(), *request.body, Escape::none, request.charset);
  } else if (!request.body_file.empty()) {
    prepared.body.emplace().add_text(resources_.file(request.body_file));
  } else if (!request.body_bytes.empty()) {
    prepared.body.emplace().add_text(request.body_bytes);
  }
  if (const Field* header = header_named(request.headers, "content-type")) type = header->value;
  if (prepared.body && !type.empty()) add_header(names, prepared.content_type, "Content-Type", type);
}

void Program::prepare_multipart(PreparedRequest& prepared) {
  const std::string boundary = "muster" + random_hex(16);
  add_header(names, prepared.content_type, "Content-Type", "multipart/form-data; boundary=" + boundary);
  Template& body = prepared.body.emplace();
  const auto add_quoted = [&](const std::string& text) {
    names.append(body, '"' + replace_all(text, "\"", "%22") + '"', Escape::header);
  };
  for (const Field& field : prepared.request.form) {
    body.add_text("--" + boundary + "\r\nContent-Disposition: form-data; name=");
    add_quoted(field.name);
    if (field.file.empty()) {
      body.add_text("\r\n\r\n");
      names.append(body, field.value, Escape::none, prepared.request.charset);
    } else {
      body.add_text("; filename=");
      add_quoted((field.unique_name ? "{{$guid(N)}}-" : "") + field.value);
      body.add_text("\r\n");
      add_header(names, body, "Content-Type",
                 field.content_type.empty() ? "application/octet-stream" : field.content_type);
      body.add_text("\r\n" + resources_.file(field.file));
    }
    body.add_text("\r\n");
  }
  body.add_text("--" + boundary + "--\r\n");
}

void check_plan(const LoadPlan& plan) {
  for (const auto& [from, to] : plan.hosts) check_host_mapping(from, to);
  if (!plan.ca_file.empty()) TlsContext(plan.ca_file, plan.insecure, plan.http);
  const WorkerJob job{.assignment = {.participants = {{.name = "agent", .weight = 1}}}};
  Resources resources(job, std::nullopt);
  Tallies tallies;
  Strings subjects{std::string(all_pages)};
  std::vector<const Measure*> measures;
  for (const Scenario& scenario : plan.scenarios) {
    const Program program(scenario, resources, tallies);
    subjects.push_back(scenario.name);
    if (scenario.goal) measures.push_back(&scenario.goal->measure);
  }
  for (const auto& [key, series] : tallies.series) subjects.push_back(key.name);
  for (const Threshold& threshold : plan.thresholds) measures.push_back(&threshold.measure);
  for (const Measure* measure : measures) {
    if (measure->subject.empty() || is_counter(measure->metric) || std::ranges::count(subjects, measure->subject) > 0)
      continue;
    throw InputError(fmt::format("no scenario, test, transaction or request is called \"{}\"", measure->subject),
                     suggestion(measure->subject, subjects));
  }
}

}  // namespace muster::load
