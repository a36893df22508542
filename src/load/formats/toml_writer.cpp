// The model as a TOML load file, for `muster import`.

#include <fmt/core.h>

#include "formats/encodings.h"
#include "formats/toml_writer.h"
#include "load/formats/load_file.h"
#include "load/formats/words.h"
#include "load/model/measures.h"

namespace muster::load {
namespace {

template <class Choice>
std::string_view unless_usual(Choice choice) {
  return choice == Choice{} ? "" : name_of(choice);
}

TomlWriter keys_of(const Probe& probe) {
  TomlWriter keys;
  if (probe.source < ValueSource::body) keys.raw(name_of(probe.source), toml_text(probe.subject));
  if (probe.source > ValueSource::body) keys.text("response", name_of(probe.source));
  keys.text(probe.source == ValueSource::between  ? "before"
            : probe.source == ValueSource::cookie ? "page"
                                                  : "attribute",
            probe.detail);
  if (!probe.where_attribute.empty()) keys.table("where", StringMap{{probe.where_attribute, probe.where_value}});
  if (probe.index < 0) keys.text("index", probe.index == any_match ? "any" : "random");
  if (probe.index > 0) keys.number("index", probe.index);
  keys.flag("ignore_case", probe.ignore_case).flag("patterns", probe.patterns).flag("html_decode", probe.html_decode);
  keys.flag("keep_tags", probe.keep_tags).flag("keep_spaces", probe.keep_spaces).flag("unclosed", probe.unclosed);
  return keys.flag("in_headers", probe.in_headers).flag("whole_match", probe.whole_match);
}

std::string check_text(const Check& check) {
  TomlWriter keys = keys_of(check.probe);
  if (check.comparison != Comparison::exists) keys.raw(name_of(check.comparison), toml_text(check.value));
  return keys.flag("not", check.negated).in_line();
}

class Writer {
 public:
  explicit Writer(fs::path folder) : folder_(std::move(folder)) {}

  std::string write(const LoadPlan& plan) {
    for (const std::string& note : plan.notes) text_ += "# " + printable_line(note) + "\n";
    text_ +=
        TomlWriter()
            .text("name", plan.name)
            .text("proxy", plan.proxy)
            .flag("insecure", plan.insecure)
            .text("http", unless_usual(plan.http))
            .duration("warm_up", plan.warm_up_s)
            .duration("cool_down", plan.cool_down_s, LoadPlan().cool_down_s)
            .list("warnings", plan.thresholds, [](const Threshold& threshold) { return toml_text(threshold.text); })
            .in_lines();
    for (const Scenario& scenario : plan.scenarios) write(scenario, plan.warm_up_s);
    return std::move(text_);
  }

 private:
  std::string relative(const std::string& path) const {
    return path.empty() ? "" : fs::path(path).lexically_proximate(folder_).generic_string();
  }
  void entry(const std::string& path, const TomlWriter& keys) {
    text_ += fmt::format("\n[[{}]]\n{}", path, keys.in_lines());
  }

  TomlWriter& fields(TomlWriter& keys, std::string_view key, const std::vector<Field>& items) const {
    return keys.list(key, items, [&](const Field& field) {
      TomlWriter one;
      one.raw("name", toml_text(field.name)).text("value", field.value).flag("encode", field.encode, true);
      return one.text("file", relative(field.file))
          .text("content_type", field.content_type)
          .flag("unique_name", field.unique_name)
          .in_line();
    });
  }

  static void add_pattern(TomlWriter& keys, const Scenario& scenario) {
    keys.number("users", scenario.users).duration("ramp_up", scenario.ramp_s);
    if (scenario.step_users > 0) {
      keys.table("increase", TomlWriter()
                                 .number("from", scenario.initial_users, -1)
                                 .number("by", scenario.step_users)
                                 .duration("every", scenario.step_s, -1)
                                 .duration("over", scenario.step_ramp_s));
    }
    if (!scenario.goal) return;
    const Goal& goal = *scenario.goal;
    keys.table("goal", TomlWriter()
                           .text("metric", describe(goal.measure))
                           .text("low", exact_amount(goal.measure, goal.low))
                           .text("high", exact_amount(goal.measure, goal.high))
                           .number("from", scenario.initial_users)
                           .number("least", goal.least_users)
                           .number("add", goal.most_added)
                           .number("remove", goal.most_removed)
                           .duration("every", goal.every_s)
                           .flag("falls_with_load", goal.falls_with_load)
                           .flag("stop", goal.stop_at_goal));
  }

  void write(const Scenario& scenario, Seconds warm_up_s) {
    TomlWriter keys;
    add_pattern(keys.text("name", scenario.name), scenario);
    if (scenario.end_s > 0) keys.duration("duration", scenario.end_s - std::max(scenario.start_s, warm_up_s));
    keys.number("iterations", static_cast<double>(scenario.iterations)).duration("start_after", scenario.start_s);
    keys.duration("pause", scenario.pause_s)
        .text("mix", unless_usual(scenario.mix))
        .flag("vary_pace", scenario.vary_pace && scenario.mix == Mix::pace);
    keys.flag("think_times", scenario.thinks, true).number("think_deviation_percent", scenario.think_deviation * 100);
    keys.number("new_users_percent", scenario.new_users_percent).texts("agents", scenario.agents);
    if (scenario.ip_switching) keys.flag("ip_switching", *scenario.ip_switching, !*scenario.ip_switching);
    keys.text("connections", unless_usual(scenario.connections));
    if (scenario.connections == Connections::pooled) keys.number("pool_size", scenario.pool_size);
    entry("scenario", keys);
    for (const Browser& browser : scenario.browsers) {
      if (browser.share == 0) continue;
      TomlWriter own;
      own.text("name", browser.name).number("share", browser.share).number("connections", browser.connections);
      entry("scenario.browser", fields(own, "headers", browser.headers));
    }
    for (const Network& network : scenario.networks) {
      if (network.share == 0) continue;
      entry("scenario.network", TomlWriter()
                                    .text("name", network.name)
                                    .number("share", network.share)
                                    .number("down_kbps", network.down_kbps)
                                    .number("up_kbps", network.up_kbps)
                                    .duration("round_trip", network.round_trip_s));
    }
    if (scenario.setup) write("scenario.setup", *scenario.setup, 0);
    for (const Test& test : scenario.tests)
      write("scenario.test", test, scenario.mix == Mix::sequence ? 0 : test.share);
    if (scenario.teardown) write("scenario.teardown", *scenario.teardown, 0);
  }

  void write(const std::string& path, const Test& test, double share) {
    TomlWriter keys;
    keys.text("name", test.name)
        .number("share", share)
        .text("target", relative(test.target))
        .table("parameters", test.parameters);
    keys.flag("stop_on_error", test.stop_on_error)
        .flag("fresh_variables", test.fresh_variables)
        .flag("visual_studio", test.visual_studio);
    keys.list("data", test.tables, [&](const Table& table) {
      return TomlWriter()
          .text("name", table.name)
          .text("file", relative(table.file))
          .text("element", table.element)
          .text("order", unless_usual(table.order))
          .in_line();
    });
    if (test.steps.empty() && test.target.empty()) keys.raw("step", "[]");
    text_ += (path == "scenario.test" ? "\n[[" + path + "]]\n" : "\n[" + path + "]\n") + keys.in_lines();
    write(path + ".step", test.steps);
  }

  void write(const std::string& path, const std::vector<Step>& steps) {
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      const Step& own = *step;
      TomlWriter keys = own.request ? keys_of(*own.request) : keys_of(own);
      if (own.request && step + 1 != steps.end() && (step + 1)->kind == StepKind::think)
        keys.duration("think", (++step)->think_s);
      entry(path, keys);
      if (own.request) {
        for (const Request& dependent : own.request->dependents) entry(path + ".dependent", keys_of(dependent));
      }
      write(path + ".step", own.steps);
      write(path + ".else", own.otherwise);
    }
  }

  static TomlWriter keys_of(const Step& step) {
    TomlWriter keys;
    if (step.kind == StepKind::think) keys.duration("think", step.think_s, -1);
    if (step.kind == StepKind::set) keys.table("set", StringMap{{step.name, step.value}});
    if (step.kind == StepKind::transaction) keys.text("transaction", step.name);
    if (step.condition) keys.raw(step.kind == StepKind::loop ? "while" : "if", check_text(*step.condition));
    if (step.kind != StepKind::loop) return keys;
    if (step.most_passes) keys.number("repeat", *step.most_passes, -1);
    return keys.text("counter", step.name)
        .number("from", step.count_from, 1)
        .number("by", step.count_by, 1)
        .flag("advance_data", step.advance_data);
  }

  TomlWriter keys_of(const Request& request) const {
    const bool has_body = request.body || !request.form.empty() || !request.body_bytes.empty();
    const Credentials& credentials = request.credentials;
    TomlWriter keys;
    keys.text("name", request.name).text("method", request.method, has_body ? "" : "GET").text("url", request.url);
    fields(fields(fields(keys, "query", request.query), "headers", request.headers), "form", request.form);
    if (request.body) keys.raw("body", toml_text(*request.body));
    keys.text("body_base64", to_base64(request.body_bytes))
        .text("content_type", request.content_type)
        .text("charset", request.charset);
    keys.table("auth", TomlWriter()
                           .text("user", credentials.user)
                           .text("password", credentials.password)
                           .flag("when_challenged", credentials.when_challenged)
                           .flag("preauthenticate", credentials.preauthenticate));
    keys.duration("timeout", request.timeout_s, Request().timeout_s)
        .flag("follow_redirects", request.follow_redirects, true);
    keys.flag("dependents", request.parse_dependents)
        .flag("cache", request.cache)
        .flag("record", request.record, true)
        .flag("http_1_0", request.http_1_0);
    if (request.any_status) keys.text("status", "any");
    if (!request.any_status && !request.statuses.empty()) keys.number("status", request.statuses.front());
    keys.list("extract", request.extractions, [](const Extraction& extraction) {
      return load::keys_of(extraction.probe)
          .text("into", extraction.variable)
          .flag("required", extraction.required, true)
          .in_line();
    });
    return keys.list("check", request.checks, check_text);
  }

  fs::path folder_;
  std::string text_;
};

}  // namespace

std::string load_file_text(const LoadPlan& plan, const fs::path& folder) { return Writer(folder).write(plan); }

}  // namespace muster::load
