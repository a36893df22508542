// The tests of a TOML load file: their steps, requests, checks and data.

#include <fmt/core.h>

#include <algorithm>

#include <map>
#include "base/error.h"
#include "formats/encodings.h"
#include "formats/plan_file.h"
#include "load/formats/reading.h"
#include "load/formats/words.h"

namespace muster::load {
namespace {

constexpr std::int32_t largest = 1'000'000'000;

Strings joined(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The one of `keys` that the table has, if any.
std::optional<std::string> one_of(const TomlTable& table, const Strings& keys) {
  std::optional<std::string> found;
  for (const std::string& key : keys) {
    if (!table.has(key)) continue;
    if (found) table.fail(key, fmt::format("\"{}\" and \"{}\" cannot go together", *found, key), "keep one of them");
    found = key;
  }
  return found;
}

std::string scalar(const TomlTable& table, const std::string& key) {
  if (table.is_list(key)) table.fail(key, key + " must have one value");
  return table.texts(key).front();
}

/// TOML keeps no text for such a number, so that 1.50 cannot be told from 1.5.
bool is_fraction(const TomlTable& table, const std::string& key) {
  return table.is_number(key) && !table.is_integer(key);
}

void refuse_idle_keys(const TomlTable& table, const Probe& probe) {
  const ValueSource source = probe.source;
  const bool is_raw_text = source == ValueSource::inner_text && probe.visual_studio;
  const std::map<std::string, bool> applies{
      {"where", source >= ValueSource::attribute && source <= ValueSource::tag_count},
      {"patterns", source == ValueSource::between},
      {"in_headers", source <= ValueSource::regex},
      {"whole_match", source == ValueSource::regex},
      {"page", source == ValueSource::cookie},
      {"keep_tags", is_raw_text},
      {"keep_spaces", is_raw_text},
      {"unclosed", is_raw_text}};
  for (const auto& [key, has_effect] : applies) {
    if (table.has(key) && !has_effect)
      table.fail(key, fmt::format("{} has no effect with {}", key, name_of(source)), "remove it");
  }
}

/// "2s", or a range as in "1s..3s".
Step read_think(const TomlTable& table) {
  const std::string text = join(table.texts("think"), "..");
  const std::size_t dots = text.find("..");
  Step step{.kind = StepKind::think};
  table.at("think", [&] {
    step.think_s = parse_duration(trim(text.substr(0, dots)));
    if (dots != std::string::npos) step.think_up_to_s = parse_duration(trim(text.substr(dots + 2)));
  });
  if (dots != std::string::npos && step.think_up_to_s < step.think_s)
    table.fail("think", "the range ends before it begins", R"(write think = "1s..3s")");
  return step;
}

Probe read_probe(const TomlTable& table, const Strings& more_keys, bool visual_studio) {
  const Strings& words = words_for(ValueSource{});
  Strings sources(words.begin(), words.begin() + static_cast<int>(ValueSource::body));
  sources.emplace_back("response");
  table.allow(joined(joined(sources, more_keys),
                     {"before", "attribute", "where", "index", "ignore_case", "patterns", "html_decode", "in_headers",
                      "whole_match", "page", "keep_tags", "keep_spaces", "unclosed"}));
  Probe probe{.visual_studio = visual_studio};
  if (const std::optional<std::string> key = one_of(table, sources); key == "response") {
    const Strings facts(words.begin() + static_cast<int>(ValueSource::body), words.end());
    const std::string fact = *table.text(*key);
    table.at(*key, [&] { probe.source = choice_named<ValueSource>(facts[position_of(fact, facts)]); });
  } else if (key) {
    probe.source = choice_named<ValueSource>(*key);
    probe.subject = *table.text(*key);
  }
  if (table.has("before") && probe.source != ValueSource::between) table.fail("before", "before goes with after");
  if (table.has("attribute") != (probe.source == ValueSource::attribute))
    table.fail("attribute", "tag and attribute go together");
  probe.detail = table.text("before").value_or(table.text("attribute").value_or(table.text("page").value_or("")));
  const StringMap where = table.text_table("where");
  if (where.size() > 1) table.fail("where", "where takes one attribute");
  if (!where.empty()) std::tie(probe.where_attribute, probe.where_value) = *where.begin();
  if (table.has("index")) {
    const std::string index = scalar(table, "index");
    probe.index = index == "any" ? any_match : index == "random" ? random_match : *table.integer("index", 0, largest);
  }
  probe.ignore_case = table.flag("ignore_case").value_or(false);
  probe.patterns = table.flag("patterns").value_or(false);
  probe.html_decode = table.flag("html_decode").value_or(false);
  probe.in_headers = table.flag("in_headers").value_or(false);
  probe.whole_match = table.flag("whole_match").value_or(false);
  probe.keep_tags = table.flag("keep_tags").value_or(false);
  probe.keep_spaces = table.flag("keep_spaces").value_or(false);
  probe.unclosed = table.flag("unclosed").value_or(false);
  refuse_idle_keys(table, probe);
  return probe;
}

Check read_check(const TomlTable& table, bool visual_studio) {
  const Strings& comparisons = words_for(Comparison{});
  Check check{.probe = read_probe(table, joined(comparisons, {"not"}), visual_studio),
              .negated = table.flag("not").value_or(false)};
  if (const std::optional<std::string> key = one_of(table, comparisons); key == "exists") {
    check.negated ^= !*table.flag(*key);
  } else if (key) {
    check.comparison = choice_named<Comparison>(*key);
    const bool as_number = is_fraction(table, *key) && (key == "equals" || check.comparison >= Comparison::number);
    if (as_number && key == "equals") check.comparison = Comparison::number;
    check.value = as_number ? fmt::format("{}", *table.number(*key, -1e300, 1e300)) : scalar(table, *key);
  }
  // What must not be there must not be in a later match either.
  if (check.negated && check.comparison != Comparison::exists && !table.has("index") && !visual_studio)
    check.probe.index = any_match;
  if (check.comparison == Comparison::exists && check.probe.source >= ValueSource::body) {
    table.fail({}, "this check compares nothing",
               R"(write { contains = "Welcome" } or { json = "ok", equals = true })");
  }
  if (check.probe.source == ValueSource::hidden_fields)
    table.fail("response", "hidden fields can only be extracted", "check a `field`");
  return check;
}

Check read_condition(const TomlTable& step, const std::string& key, bool visual_studio) {
  Check check = read_check(*step.table(key), visual_studio);
  if (reads_body(check.probe.source)) {
    step.fail(key, "a condition cannot look into a response's body", "extract the value, and compare the variable");
  }
  return check;
}

Credentials read_credentials(const TomlTable& table) {
  if (table.has("token_url") || table.has("client_id")) {
    table.allow({"token_url", "client_id", "client_secret", "scope", "audience", "in_body"});
    for (const char* key : {"token_url", "client_id", "client_secret"}) table.require(key);
    return {.user = *table.text("client_id"),
            .password = *table.text("client_secret"),
            .token_url = *table.text("token_url"),
            .scope = join(table.texts("scope"), " "),
            .audience = table.text("audience").value_or(""),
            .in_body = table.flag("in_body").value_or(false)};
  }
  table.allow({"user", "password", "bearer", "when_challenged", "preauthenticate"});
  if (!one_of(table, {"user", "bearer"})) table.fail({}, "auth needs a user, a bearer or a token_url");
  return {table.text("user").value_or(""), table.text("password").value_or(""), table.text("bearer").value_or(""),
          table.flag("when_challenged").value_or(false), table.flag("preauthenticate").value_or(false)};
}

/// What a test says of all its requests, and a request of itself.
void read_request_defaults(const TomlTable& table, Request& request, const fs::path& folder) {
  for (Field& header : read_fields(table, "headers", folder)) {
    std::erase_if(request.headers, [&](const Field& old) { return equal_ignoring_case(old.name, header.name); });
    request.headers.push_back(std::move(header));
  }
  if (const std::optional<TomlTable> auth = table.table("auth")) request.credentials = read_credentials(*auth);
  request.timeout_s = table.duration("timeout").value_or(request.timeout_s);
  if (request.timeout_s <= 0) table.fail("timeout", "a request needs some time");
}

class StepReader {
 public:
  StepReader(Test& test, Request defaults, const fs::path& folder, Reading& reading)
      : test_(test), defaults_(std::move(defaults)), folder_(folder), reading_(reading) {
    for (Field& header : defaults_.headers) header.inherited = true;
    defaults_.credentials.inherited = true;
  }

  std::vector<Step> steps_in(const TomlTable& table) {
    return steps_at(table, one_of(table, {"request", "step"}).value_or("step"));
  }

 private:
  std::vector<Step> steps_at(const TomlTable& table, const std::string& key) {
    std::vector<Step> steps;
    for (const TomlTable& step : table.tables(key)) add_step(step, steps);
    return steps;
  }

  void add_step(const TomlTable& table, std::vector<Step>& steps) {
    const bool loops = table.has("repeat") || table.has("while");
    const std::optional<std::string> kind =
        one_of(table, {"url", "transaction", "if", "set", "include", "websocket", "events"});
    if (loops) {
      steps.push_back(read_loop(table));
    } else if (kind == "transaction") {
      table.allow({"transaction", "step", "request", "think"});
      steps.push_back({.kind = StepKind::transaction,
                       .place = table.place(),
                       .name = *table.text(*kind),
                       .steps = steps_in(table)});
    } else if (kind == "if") {
      table.allow({"if", "step", "request", "else", "think"});
      steps.push_back({.kind = StepKind::branch,
                       .place = table.place(),
                       .condition = read_condition(table, "if", defaults_.visual_studio),
                       .steps = steps_in(table),
                       .otherwise = steps_at(table, "else")});
    } else if (kind == "set") {
      table.allow({"set", "think"});
      for (const auto& [name, value] : table.text_table("set")) {
        steps.push_back({.kind = StepKind::set, .place = table.place(), .name = name, .value = value});
      }
    } else if (kind == "include") {
      table.allow({"include", "think"});
      include(read_included(table, "include"), test_, steps);
    } else if (kind == "websocket" || kind == "events") {
      steps.push_back(read_stream(table, *kind));
    } else if (!kind && (table.has("send") || table.has("send_base64") || table.has("receive"))) {
      steps.push_back(read_message(table));
    } else if (table.keys() != Strings{"think"}) {
      steps.push_back({.place = table.place(), .request = read_request(table, false)});
    }
    if (table.has("think")) steps.push_back(read_think(table));
  }

  Step read_stream(const TomlTable& table, const std::string& key) {
    if (stream_ != StreamKind::none) table.fail(key, "a stream cannot be opened within another");
    Step step{.kind = StepKind::stream, .place = table.place(), .request = read_request(table, false, key)};
    stream_ = step.request->stream = key == "websocket" ? StreamKind::websocket : StreamKind::events;
    std::vector<Field>& headers = step.request->headers;
    for (const Field& usual : {Field{"Accept", "text/event-stream"}, Field{"Accept-Encoding", "identity"}}) {
      if (key == "events" && std::ranges::none_of(headers, [&](const Field& header) {
            return equal_ignoring_case(header.name, usual.name);
          }))
        headers.push_back(usual);
    }
    message_timeout_s_ = step.request->timeout_s;
    step.steps = steps_in(table);
    stream_ = StreamKind::none;
    return step;
  }

  Step read_message(const TomlTable& table) const {
    table.allow({"send", "send_base64", "receive", "until", "name", "timeout", "check", "extract", "think"});
    const std::optional<std::string> sends = one_of(table, {"send", "send_base64"});
    if (stream_ == StreamKind::none)
      table.fail({}, "a message needs a stream", "put it among the steps of a websocket or events step");
    if (sends && stream_ == StreamKind::events) table.fail(*sends, "only a WebSocket can send");
    Request message{.place = table.place(),
                    .name = table.text("name").value_or(""),
                    .body = table.text("send"),
                    .timeout_s = table.duration("timeout").value_or(message_timeout_s_)};
    if (const std::optional<std::string> text = table.text("send_base64"))
      table.at(*sends, [&] { message.body_bytes = from_base64(*text); });
    if (sends == "send_base64" && message.body_bytes.empty()) table.fail(*sends, "the message is empty");
    const std::string_view start = message.body ? trim(*message.body) : "";
    if (start.starts_with('[') || (start.starts_with('{') && !start.starts_with("{{")))
      message.content_type = "application/json";
    read_rules(table, message);
    Step step{.kind = StepKind::message,
              .place = table.place(),
              .request = message,
              .receives = table.flag("receive").value_or(true)};
    if (const std::optional<TomlTable> until = table.table("until")) step.condition = read_check(*until, false);
    if (!step.receives && (!sends || step.condition || !message.checks.empty() || !message.extractions.empty()))
      table.fail("receive", "with receive = false, a step can only send");
    return step;
  }

  static void read_rules(const TomlTable& table, Request& request) {
    for (const TomlTable& extract : table.tables("extract")) {
      const Probe probe = read_probe(extract, {"into", "required"}, request.visual_studio);
      extract.require("into");
      request.extractions.push_back({*extract.text("into"), probe, extract.flag("required").value_or(true)});
    }
    for (const TomlTable& check : table.tables("check"))
      request.checks.push_back(read_check(check, request.visual_studio));
  }

  Step read_loop(const TomlTable& table) {
    table.allow({"repeat", "while", "counter", "from", "by", "advance_data", "step", "request", "think"});
    return {.kind = StepKind::loop,
            .place = table.place(),
            .name = table.text("counter").value_or(""),
            .condition = table.has("while") ? std::optional(read_condition(table, "while", defaults_.visual_studio))
                                            : std::nullopt,
            .most_passes = table.integer("repeat", 0, largest),
            .count_from = table.number("from", -largest, largest).value_or(1),
            .count_by = table.number("by", -largest, largest).value_or(1),
            .advance_data = table.flag("advance_data").value_or(false),
            .steps = steps_in(table)};
  }

  Test read_included(const TomlTable& table, const std::string& key) {
    const std::string file = resolve_path(folder_, *table.text(key));
    if (lower(file).ends_with(".webtest")) return read_webtest(table.place(key), file, reading_);
    if (!reading_.has_file(table.place(key), file)) return {};
    reading_.open(table.place(key), file);
    const TomlTable root = TomlTable::load(file);
    root.allow({"request", "step", "parameters", "data", "headers", "auth", "timeout"});
    const fs::path folder = fs::path(file).parent_path();
    Test included{.parameters = root.text_table("parameters"), .tables = read_tables(root, folder)};
    Request defaults = defaults_;
    read_request_defaults(root, defaults, folder);
    included.steps = StepReader(included, defaults, folder, reading_).steps_in(root);
    reading_.close();
    return included;
  }

  void read_body(const TomlTable& table, Request& request) const {
    const std::optional<std::string> kind = one_of(table, {"body", "json", "form", "body_file", "body_base64"});
    request.method = upper(table.text("method").value_or(kind ? "POST" : "GET"));
    request.content_type = table.text("content_type").value_or(kind == "json" ? "application/json" : "");
    request.charset = table.text("charset").value_or("");
    request.form = read_fields(table, "form", folder_);
    if (kind == "body" || kind == "json") request.body = table.text(*kind);
    if (kind == "body_file") request.body_file = resolve_path(folder_, *table.text(*kind));
    if (const std::optional<std::string> text = table.text("body_base64")) {
      table.at(*kind, [&] { request.body_bytes = from_base64(*text); });
    }
  }

  Request read_request(const TomlTable& table, bool is_dependent, const std::string& url_key = "url") const {
    const Strings keys{
        url_key,  "name",     "method",    "query",       "headers",      "auth",    "timeout",          "body",
        "json",   "form",     "body_file", "body_base64", "content_type", "charset", "follow_redirects", "cache",
        "record", "http_1_0", "status",    "extract",     "check"};
    table.allow(is_dependent ? keys
                             : joined(keys, url_key == "url" ? Strings{"think", "dependents", "dependent"}
                                                             : Strings{"think", "step"}));
    table.require(url_key);
    Request request = defaults_;
    request.place = table.place();
    request.name = table.text("name").value_or("");
    request.url = *table.text(url_key);
    if (request.url.empty()) table.fail(url_key, "the url is empty");
    request.query = read_fields(table, "query", folder_);
    read_request_defaults(table, request, folder_);
    if (is_dependent && !request.credentials.inherited && !request.credentials.token_url.empty())
      table.fail("auth", "a dependent cannot get a token of its own", "make it a step");
    request.credentials.inherited |= request.visual_studio;
    read_body(table, request);
    request.follow_redirects = table.flag("follow_redirects").value_or(true);
    request.parse_dependents = table.flag("dependents").value_or(false);
    request.cache = table.flag("cache").value_or(false);
    request.record = table.flag("record").value_or(true);
    request.http_1_0 = table.flag("http_1_0").value_or(false);
    for (const std::string& status : table.texts("status")) {
      const double number = parse_number(status).value_or(0);
      request.any_status |= status == "any";
      if (status == "any") continue;
      if (number < 100 || number > 999)
        table.fail("status", "\"" + status + "\" is not a status", R"(write 200, [200, 404] or "any")");
      request.statuses.push_back(static_cast<std::uint32_t>(number));
    }
    read_rules(table, request);
    for (const TomlTable& dependent : table.tables("dependent"))
      request.dependents.push_back(read_request(dependent, true));
    return request;
  }

  StreamKind stream_ = StreamKind::none;
  Seconds message_timeout_s_ = 0;
  Test& test_;
  Request defaults_;
  const fs::path& folder_;
  Reading& reading_;
};

}  // namespace

std::vector<Field> read_fields(const TomlTable& table, const std::string& key, const fs::path& folder) {
  std::vector<Field> fields;
  if (!table.is_list(key)) {
    for (const auto& [name, value] : table.text_table(key)) fields.push_back({name, value});
    return fields;
  }
  for (const TomlTable& entry : table.tables(key)) {
    const Strings keys{"name", "value", "encode"};
    entry.allow(key == "form" ? joined(keys, {"file", "content_type", "unique_name"}) : keys);
    entry.require("name");
    const std::string file = entry.has("file") ? resolve_path(folder, *entry.text("file")) : "";
    fields.push_back({*entry.text("name"),
                      entry.has("value") ? scalar(entry, "value") : fs::path(file).filename().string(),
                      entry.flag("encode").value_or(true), file, entry.text("content_type").value_or(""),
                      entry.flag("unique_name").value_or(false)});
  }
  return fields;
}

std::vector<Table> read_tables(const TomlTable& table, const fs::path& folder) {
  std::vector<Table> tables;
  for (const TomlTable& entry : table.tables("data")) {
    entry.allow({"name", "file", "element", "order"});
    entry.require("file");
    const fs::path file = resolve_path(folder, *entry.text("file"));
    if (lower(file.extension().string()) == ".xml") entry.require("element");
    Table& added = tables.emplace_back(Table{entry.place("file"), entry.text("name").value_or(file.stem().string()),
                                             file.string(), entry.text("element").value_or("")});
    if (const auto order = entry.text("order"))
      entry.at("order", [&] { added.order = choice_named<RowOrder>(*order); });
  }
  return tables;
}

const Strings& test_keys() {
  static const Strings keys{"request", "step", "file",    "target",        "parameters",      "data",
                            "headers", "auth", "timeout", "stop_on_error", "fresh_variables", "visual_studio"};
  return keys;
}

Test read_test(const TomlTable& table, Test test, const fs::path& folder, Reading& reading) {
  const std::optional<std::string> kind = one_of(table, {"request", "step", "file", "target"});
  if (!kind) table.fail({}, "this has nothing to run", "add [[scenario.request]] with a url");
  test.place = table.place();
  test.visual_studio = table.flag("visual_studio").value_or(kind == "file");
  for (const auto& [name, value] : table.text_table("parameters")) set_parameter(test, name, value);
  const std::vector<Table> own = read_tables(table, folder);
  test.tables.insert(test.tables.begin(), own.begin(), own.end());
  for (const std::string key : {"headers", "auth", "timeout"}) {
    if (table.has(key) && (kind == "file" || kind == "target"))
      table.fail(key, fmt::format("{} has no effect on a {}", key, *kind), "remove it");
  }
  if (kind == "target") {
    table.require("name");
    test.target = resolve_path(folder, *table.text(*kind));
    reading.has_file(table.place(*kind), test.target);
  } else if (kind == "file") {
    Test web = read_webtest(table.place(*kind), resolve_path(folder, *table.text(*kind)), reading);
    test.stop_on_error = web.stop_on_error;
    test.fresh_variables = true;
    if (!table.has("name")) test.name = web.name;
    include(std::move(web), test, test.steps);
  } else {
    Request defaults{.visual_studio = test.visual_studio};
    read_request_defaults(table, defaults, folder);
    test.steps = StepReader(test, defaults, folder, reading).steps_in(table);
  }
  test.stop_on_error = table.flag("stop_on_error").value_or(test.stop_on_error);
  test.fresh_variables = table.flag("fresh_variables").value_or(test.fresh_variables);
  return test;
}

}  // namespace muster::load
