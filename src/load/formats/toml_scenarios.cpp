// The top of a TOML load file, and its scenarios.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "formats/plan_file.h"
#include "load/formats/reading.h"
#include "load/formats/words.h"
#include "load/model/measures.h"
#include "model/plan/attributes.h"

namespace muster::load {
namespace {

constexpr std::int32_t largest = 2'000'000'000;

void allow_with_test_keys(const TomlTable& table, Strings keys) {
  keys.insert(keys.end(), test_keys().begin(), test_keys().end());
  table.allow(keys);
}

template <class Choice>
Choice choice_in(const TomlTable& table, const std::string& key) {
  Choice choice{};
  for (const std::string& word : table.texts(key)) table.at(key, [&] { choice = choice_named<Choice>(word); });
  return choice;
}

double share_in(const TomlTable& table) { return table.number("share", 1e-6, 1e9).value_or(1); }

Goal read_goal(const TomlTable& table, Scenario& scenario) {
  table.allow({"metric", "low", "high", "from", "least", "add", "remove", "every", "falls_with_load", "stop"});
  for (const char* key : {"metric", "low", "high"}) table.require(key);
  const std::int32_t tenth = std::max(static_cast<std::int32_t>(scenario.users) / 10, 1);
  Goal goal;
  const std::string metric = *table.text("metric");
  table.at("metric", [&] { goal.measure = parse_measure(metric); });
  for (const auto& [key, amount] : {std::pair("low", &goal.low), std::pair("high", &goal.high)}) {
    const std::string text =
        table.is_number(key) ? fmt::format("{}", *table.number(key, 0, largest)) : *table.text(key);
    table.at(key, [&, target = amount] { *target = parse_amount(goal.measure, text); });
  }
  if (goal.low > goal.high) table.fail("low", "low is above high");
  const auto most = static_cast<std::int32_t>(scenario.users);
  goal.least_users = table.integer("least", 1, most).value_or(1);
  scenario.initial_users = table.integer("from", 1, most).value_or(goal.least_users);
  goal.most_added = table.integer("add", 1, most_users).value_or(tenth);
  goal.most_removed = table.integer("remove", 1, most_users).value_or(tenth);
  goal.every_s = table.duration("every").value_or(5);
  goal.falls_with_load = table.flag("falls_with_load").value_or(false);
  goal.stop_at_goal = table.flag("stop").value_or(false);
  return goal;
}

void refuse_beside(const TomlTable& table, const std::string& pattern, const Strings& keys) {
  for (const std::string& key : keys) {
    if (table.has(key)) table.fail(key, fmt::format("{} does not go with {}", key, pattern), "remove one of them");
  }
}

void read_stages(const TomlTable& table, Scenario& scenario) {
  const std::vector<TomlTable> stages = table.tables("stages");
  const bool by_rate = !stages.empty() && stages.front().has("rate");
  refuse_beside(table, "stages",
                {"rate", "duration", "ramp_up", "increase", "goal", "search", by_rate ? "pause" : "users"});
  double highest = 0;
  scenario.end_s = scenario.start_s;
  for (const TomlTable& stage : stages) {
    stage.allow({"over", "rate", "users"});
    stage.require("over");
    if (stage.has("rate") != by_rate || stage.has("users") == by_rate)
      stage.fail({}, "the stages must all have a rate, or all have users");
    scenario.stages.push_back(
        {*stage.duration("over"), by_rate ? *stage.number("rate", 0, 1e9) : *stage.integer("users", 0, most_users)});
    highest = std::max(highest, scenario.stages.back().target);
    scenario.end_s += scenario.stages.back().over_s;
  }
  if (highest == 0 || scenario.end_s == scenario.start_s)
    table.fail("stages", "the stages have no load", R"(write stages = [{ over = "30s", rate = 100 }])");
  scenario.rate = by_rate ? highest : 0;
  scenario.users = scenario.initial_users = by_rate
                                                ? table.integer("users", 1, most_users).value_or(usual_users(highest))
                                                : static_cast<std::uint32_t>(highest);
}

void read_search(const TomlTable& table, Scenario& scenario) {
  refuse_beside(table, "a search",
                {"rate", "duration", "iterations", "start_after", "ramp_up", "increase", "goal", "pause"});
  const TomlTable written = *table.table("search");
  written.allow({"from", "to", "trial", "within_percent"});
  for (const char* key : {"from", "to"}) written.require(key);
  RateSearch search{.from = *written.number("from", 1e-6, 1e9)};
  search.trial_s = written.duration("trial").value_or(search.trial_s);
  if (search.trial_s <= 0) written.fail("trial", "a trial needs some time");
  search.within_percent = written.number("within_percent", 0.1, 100).value_or(search.within_percent);
  scenario.search = search;
  scenario.rate = *written.number("to", search.from, 1e9);
  scenario.users = scenario.initial_users = table.integer("users", 1, most_users).value_or(usual_users(scenario.rate));
}

/// A text, or a table that also says when to abort.
Threshold read_threshold(const TomlTable& root, const std::variant<std::string, TomlTable>& entry) {
  const TomlTable* table = std::get_if<TomlTable>(&entry);
  if (table != nullptr) {
    table->allow({"threshold", "abort"});
    table->require("threshold");
  }
  const std::string text = table != nullptr ? *table->text("threshold") : std::get<std::string>(entry);
  Threshold threshold;
  root.at("thresholds", [&] { threshold = parse_threshold(text); });
  if (table != nullptr) threshold.abort_after_s = table->duration("abort");
  if (threshold.abort_after_s && !can_abort(threshold))
    table->fail("abort", fmt::format("\"{}\" is broken at the start of any run", text), "remove abort");
  return threshold;
}

void read_pattern(const TomlTable& table, Scenario& scenario) {
  if (table.has("stages")) return read_stages(table, scenario);
  if (table.has("search")) return read_search(table, scenario);
  scenario.rate = table.number("rate", 1e-6, 1e9).value_or(0);
  scenario.users = scenario.initial_users = table.integer("users", 1, most_users).value_or(usual_users(scenario.rate));
  scenario.ramp_s = table.duration("ramp_up").value_or(0);
  for (const std::string key : {"ramp_up", "increase", "goal", "pause"}) {
    if (scenario.rate > 0 && table.has(key)) table.fail(key, key + " does not go with a rate", "remove one of them");
  }
  if (const std::optional<TomlTable> increase = table.table("increase")) {
    if (table.has("goal")) table.fail("goal", "a scenario has an increase or a goal, not both");
    increase->allow({"from", "by", "every", "over"});
    for (const char* key : {"by", "every"}) increase->require(key);
    table.require("users");
    scenario.step_users = *increase->integer("by", 1, most_users);
    scenario.initial_users = increase->integer("from", 0, static_cast<std::int32_t>(scenario.users))
                                 .value_or(std::min(scenario.step_users, scenario.users));
    scenario.step_s = *increase->duration("every");
    scenario.step_ramp_s = increase->duration("over").value_or(0);
  }
  if (const std::optional<TomlTable> goal = table.table("goal")) {
    table.require("users");
    scenario.goal = read_goal(*goal, scenario);
  }
}

void read_surroundings(const TomlTable& table, Scenario& scenario, const fs::path& folder) {
  scenario.new_users_percent = table.number("new_users_percent", 0, 100).value_or(0);
  scenario.thinks = table.flag("think_times").value_or(true);
  scenario.think_deviation = table.number("think_deviation_percent", 0, 1000).value_or(0) / 100;
  scenario.agents = table.texts("agents");
  scenario.ip_switching = table.flag("ip_switching");
  scenario.connections = choice_in<Connections>(table, "connections");
  scenario.pool_size = table.integer("pool_size", 1, most_users).value_or(scenario.pool_size);
  if (table.has("pool_size") && scenario.connections != Connections::pooled) {
    table.fail("pool_size", "pool_size needs connections = \"pooled\"");
  }
  for (const TomlTable& browser : table.tables("browser")) {
    browser.allow({"name", "share", "connections", "headers"});
    scenario.browsers.push_back({browser.text("name").value_or(""), share_in(browser),
                                 static_cast<std::uint32_t>(browser.integer("connections", 1, 1000).value_or(6)),
                                 read_fields(browser, "headers", folder)});
  }
  for (const TomlTable& network : table.tables("network")) {
    network.allow({"name", "share", "down_kbps", "up_kbps", "round_trip"});
    scenario.networks.push_back(
        {network.text("name").value_or(""), share_in(network), network.number("down_kbps", 0, largest).value_or(0),
         network.number("up_kbps", 0, largest).value_or(0), network.duration("round_trip").value_or(0)});
  }
}

void read_tests(const TomlTable& table, Scenario& scenario, const Test& inherited, const fs::path& folder,
                Reading& reading) {
  const auto read_named = [&](const TomlTable& entry, const std::string& otherwise) {
    Test test = inherited;
    test.name = entry.text("name").value_or(otherwise);
    test.share = share_in(entry);
    return read_test(entry, std::move(test), folder, reading);
  };
  for (const TomlTable& entry : table.tables("test")) {
    for (const std::string& key : test_keys()) {
      if (table.has(key)) table.fail(key, key + " does not go with [[scenario.test]]", "move it into each test");
    }
    allow_with_test_keys(entry, {"name", "share"});
    if (scenario.mix == Mix::pace) entry.require("share");
    scenario.tests.push_back(read_named(entry, fmt::format("test {}", scenario.tests.size() + 1)));
  }
  if (scenario.tests.empty()) {
    if (scenario.mix == Mix::pace)
      table.fail("mix", "a pace needs [[scenario.test]] entries", "a share is then tests per user per hour");
    scenario.tests.push_back(read_named(table, scenario.name));
  }
  for (const auto& [key, test] : {std::pair("setup", &scenario.setup), std::pair("teardown", &scenario.teardown)}) {
    if (const std::optional<TomlTable> entry = table.table(key)) {
      allow_with_test_keys(*entry, {"name"});
      *test = read_named(*entry, key);
    }
  }
}

Scenario read_scenario(const TomlTable& table, const LoadPlan& plan, const Test& inherited, const fs::path& folder,
                       Reading& reading) {
  allow_with_test_keys(table, {"name",
                               "users",
                               "rate",
                               "duration",
                               "iterations",
                               "start_after",
                               "ramp_up",
                               "increase",
                               "goal",
                               "pause",
                               "mix",
                               "vary_pace",
                               "think_times",
                               "think_deviation_percent",
                               "new_users_percent",
                               "agents",
                               "ip_switching",
                               "connections",
                               "pool_size",
                               "browser",
                               "network",
                               "test",
                               "setup",
                               "teardown",
                               "stages",
                               "search"});
  Scenario scenario{.place = table.place(),
                    .name = table.text("name").value_or(fmt::format("scenario {}", plan.scenarios.size() + 1)),
                    .start_s = table.duration("start_after").value_or(0),
                    .iterations = static_cast<std::uint64_t>(table.integer("iterations", 1, largest).value_or(0)),
                    .pause_s = table.duration("pause").value_or(0),
                    .mix = choice_in<Mix>(table, "mix"),
                    .vary_pace = table.flag("vary_pace").value_or(false)};
  if (const std::optional<Seconds> duration_s = table.duration("duration")) {
    if (*duration_s <= 0) table.fail("duration", "the duration is 0", R"(write duration = "60s")");
    scenario.end_s = std::max(scenario.start_s, plan.warm_up_s) + *duration_s;
  }
  read_pattern(table, scenario);
  read_surroundings(table, scenario, folder);
  read_tests(table, scenario, inherited, folder, reading);
  return scenario;
}

Strings requirements_in(const TomlTable& table) {
  Strings requirements = table.texts("require");
  for (const std::string& text : requirements) table.at("require", [&] { Requirement{text}; });
  return requirements;
}

}  // namespace

LoadFile read_toml(const fs::path& file, Reading& reading) {
  const TomlTable root = TomlTable::load(file);
  root.allow({"name",    "scenario", "warm_up", "cool_down",   "thresholds", "warnings", "parameters",
              "data",    "require",  "agents",  "role",        "hosts",      "http",     "insecure",
              "ca_file", "files",    "proxy",   "client_cert", "client_key", "abort"});
  const fs::path folder = fs::absolute(file).parent_path();
  LoadFile read;
  LoadPlan& plan = read.plan;
  plan.name = root.text("name").value_or("");
  plan.warm_up_s = root.duration("warm_up").value_or(0);
  plan.cool_down_s = root.duration("cool_down").value_or(plan.cool_down_s);
  plan.require = requirements_in(root);
  plan.agents = root.integer("agents", 1, most_users).value_or(0);
  plan.hosts = root.text_table("hosts");
  plan.http = choice_in<HttpVersion>(root, "http");
  plan.insecure = root.flag("insecure").value_or(false);
  if (root.has("ca_file")) plan.ca_file = resolve_path(folder, *root.text("ca_file"));
  for (const std::string& pattern : root.texts("files")) read.files.push_back(resolve_path(folder, pattern));
  plan.proxy = root.text("proxy").value_or("");
  if (root.has("client_cert")) plan.client_cert = path_or_variable(folder, *root.text("client_cert"));
  if (root.has("client_key")) plan.client_key = path_or_variable(folder, *root.text("client_key"));
  for (const auto& entry : root.names_or_tables("thresholds")) plan.thresholds.push_back(read_threshold(root, entry));
  for (const std::string& text : root.texts("warnings")) {
    root.at("warnings", [&] { plan.thresholds.emplace_back(parse_threshold(text)).only_warns = true; });
  }
  if (const std::optional<Seconds> after_s = root.duration("abort"))
    root.at("abort", [&] { abort_on_thresholds(plan, *after_s); });
  for (const TomlTable& role : root.tables("role")) {
    role.allow({"name", "require", "collect"});
    role.require("name");
    if (role.has("collect") && role.texts("collect") != Strings{"counters"}) {
      role.fail("collect", "a load run collects only \"counters\"", "remove the rest");
    }
    read.roles.push_back({*role.text("name"), requirements_in(role)});
  }
  const Test inherited{.parameters = root.text_table("parameters"), .tables = read_tables(root, folder)};
  for (const TomlTable& scenario : root.tables("scenario")) {
    plan.scenarios.push_back(read_scenario(scenario, plan, inherited, folder, reading));
  }
  return read;
}

}  // namespace muster::load
