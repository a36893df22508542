// The tests of a TOML load file: their steps, requests, checks and data.

#include <fmt/core.h>

#include <algorithm>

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
  return table.is_number(key) ? fmt::format("{}", *table.number(key, -1e300, 1e300)) : table.texts(key).front();
}

Probe read_probe(const TomlTable& table, const Strings& more_keys) {
  const Strings& words = words_for(Source{});
  Strings sources(words.begin(), words.begin() + static_cast<int>(Source::body));
  sources.emplace_back("response");
  table.allow(joined(joined(sources, more_keys), {"before", "attribute", "where", "index", "ignore_case", "patterns",
                                                  "html_decode", "in_headers", "whole_match"}));
  Probe probe;
  if (const std::optional<std::string> key = one_of(table, sources); key == "response") {
    const Strings facts(words.begin() + static_cast<int>(Source::body), words.end());
    const std::string fact = *table.text(*key);
    table.at(*key, [&] { probe.source = choice_named<Source>(facts[position_of(fact, facts)]); });
  } else if (key) {
    probe.source = choice_named<Source>(*key);
    probe.subject = *table.text(*key);
  }
  if (table.has("before") && probe.source != Source::between) table.fail("before", "before goes with after");
  if (table.has("attribute") != (probe.source == Source::attribute))
    table.fail("attribute", "tag and attribute go together");
  probe.detail = table.text("before").value_or(table.text("attribute").value_or(""));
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
  return probe;
}

Check read_check(const TomlTable& table) {
  const Strings& comparisons = words_for(Comparison{});
  Check check{.probe = read_probe(table, joined(comparisons, {"not"})), .negated = table.flag("not").value_or(false)};
  if (const std::optional<std::string> key = one_of(table, comparisons); key == "exists") {
    check.negated ^= !*table.flag(*key);
  } else if (key) {
    check.comparison = choice_named<Comparison>(*key);
    check.value = scalar(table, *key);
  }
  if (check.comparison == Comparison::exists && check.probe.source >= Source::body) {
    table.fail({}, "this check compares nothing",
               R"(write { contains = "Welcome" } or { json = "ok", equals = true })");
  }
  if (check.probe.source == Source::hidden_fields)
    table.fail("response", "hidden fields can only be extracted", "check a `field`");
  return check;
}

Check read_condition(const TomlTable& step, const std::string& key) {
  Check check = read_check(*step.table(key));
  if (reads_body(check.probe.source)) {
    step.fail(key, "a condition cannot look into a response's body", "extract the value, and compare the variable");
  }
  return check;
}

Credentials read_credentials(const TomlTable& table) {
  table.allow({"user", "password", "bearer", "when_challenged"});
  if (!one_of(table, {"user", "bearer"})) table.fail({}, "auth needs a user or a bearer");
  return {table.text("user").value_or(""), table.text("password").value_or(""), table.text("bearer").value_or(""),
          table.flag("when_challenged").value_or(false)};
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
      : test_(test), defaults_(std::move(defaults)), folder_(folder), reading_(reading) {}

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
    const std::optional<std::string> kind = one_of(table, {"url", "transaction", "if", "set", "include"});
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
                       .condition = read_condition(table, "if"),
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
    } else if (table.keys() != Strings{"think"}) {
      steps.push_back({.place = table.place(), .request = read_request(table, false)});
    }
    if (const std::optional<Seconds> think_s = table.duration("think"))
      steps.push_back({.kind = StepKind::think, .think_s = *think_s});
  }

  Step read_loop(const TomlTable& table) {
    table.allow({"repeat", "while", "counter", "from", "by", "advance_data", "step", "request", "think"});
    return {.kind = StepKind::loop,
            .place = table.place(),
            .name = table.text("counter").value_or(""),
            .condition = table.has("while") ? std::optional(read_condition(table, "while")) : std::nullopt,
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

  Request read_request(const TomlTable& table, bool is_dependent) const {
    const Strings keys{
        "url",    "name",     "method",    "query",       "headers",      "auth",    "timeout",          "body",
        "json",   "form",     "body_file", "body_base64", "content_type", "charset", "follow_redirects", "cache",
        "record", "http_1_0", "status",    "extract",     "check"};
    table.allow(is_dependent ? keys : joined(keys, {"think", "dependents", "dependent"}));
    table.require("url");
    Request request = defaults_;
    request.place = table.place();
    request.name = table.text("name").value_or("");
    request.url = *table.text("url");
    if (request.url.empty()) table.fail("url", "the url is empty");
    request.query = read_fields(table, "query", folder_);
    read_request_defaults(table, request, folder_);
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
    for (const TomlTable& extract : table.tables("extract")) {
      const Probe probe = read_probe(extract, {"into", "required"});
      extract.require("into");
      request.extractions.push_back({*extract.text("into"), probe, extract.flag("required").value_or(true)});
    }
    for (const TomlTable& check : table.tables("check")) request.checks.push_back(read_check(check));
    for (const TomlTable& dependent : table.tables("dependent"))
      request.dependents.push_back(read_request(dependent, true));
    return request;
  }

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
  static const Strings keys{"request", "step", "file",    "target",        "parameters",     "data",
                            "headers", "auth", "timeout", "stop_on_error", "fresh_variables"};
  return keys;
}

Test read_test(const TomlTable& table, Test test, const fs::path& folder, Reading& reading) {
  const std::optional<std::string> kind = one_of(table, {"request", "step", "file", "target"});
  if (!kind) table.fail({}, "this has nothing to run", "add [[scenario.request]] with a url");
  test.place = table.place();
  for (const auto& [name, value] : table.text_table("parameters")) test.parameters[name] = value;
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
    Request defaults;
    read_request_defaults(table, defaults, folder);
    test.steps = StepReader(test, defaults, folder, reading).steps_in(table);
  }
  test.stop_on_error = table.flag("stop_on_error").value_or(test.stop_on_error);
  test.fresh_variables = table.flag("fresh_variables").value_or(test.fresh_variables);
  return test;
}

}  // namespace muster::load
