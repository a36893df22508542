#include "load/formats/load_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "formats/plan_file.h"
#include "load/formats/reading.h"
#include "load/formats/words.h"
#include "load/http/url.h"
#include "load/model/measures.h"
#include "model/plan/attributes.h"

namespace muster::load {
namespace {

std::pair<std::string, std::string> assignment_in(const std::string& text, std::string_view option,
                                                  std::string_view form) {
  const std::size_t sign = text.find('=');
  if (sign == 0 || sign == std::string::npos) throw InputError(fmt::format("{} takes {}", option, form));
  return {text.substr(0, sign), text.substr(sign + 1)};
}

void add_files(const Request& request, StringMap& files) {
  files.emplace(request.body_file, request.place);
  for (const Field& field : request.form) files.emplace(field.file, request.place);
  for (const Request& dependent : request.dependents) add_files(dependent, files);
}

void add_files(const std::vector<Step>& steps, StringMap& files) {
  for (const Step& step : steps) {
    if (step.request) add_files(*step.request, files);
    add_files(step.steps, files);
    add_files(step.otherwise, files);
  }
}

LoadPlan plan_for_url(const std::string& url, const Overrides& overrides) {
  constexpr std::uint32_t users = 10;
  constexpr Seconds duration_s = 10;
  if (!Url::parse(url))
    throw InputError("that is no valid URL, or has a user in it",
                     "write http://HOST:PORT/PATH, or use a load file with `auth`");
  const std::string name = url.substr(0, url.find('?'));
  LoadPlan plan = plan_for({.place = name, .name = name, .steps = {{.place = name, .request = Request{.url = url}}}});
  Scenario& scenario = plan.scenarios.front();
  scenario.users = scenario.initial_users =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(users, overrides.iterations.value_or(users)));
  scenario.end_s = duration_s;
  return plan;
}

void override_pattern(Scenario& scenario, const Overrides& overrides) {
  if (!overrides.users && !overrides.rate) return;
  if (overrides.rate && scenario.rate == 0) scenario.users = usual_users(*overrides.rate);
  scenario.rate = overrides.rate.value_or(scenario.rate);
  scenario.users = scenario.initial_users = overrides.users.value_or(scenario.users);
  scenario.step_users = 0;
  scenario.goal.reset();
  scenario.stages.clear();
  scenario.search.reset();
}

void override_times(LoadPlan& plan, const Overrides& overrides) {
  const Seconds written_warm_up_s = plan.warm_up_s;
  if (overrides.warm_up) plan.warm_up_s = parse_duration(*overrides.warm_up);
  if (overrides.iterations && !overrides.warm_up && !overrides.duration) plan.warm_up_s = 0;
  for (Scenario& scenario : plan.scenarios) {
    const bool has_own_times = (!scenario.stages.empty() || scenario.search) && !overrides.users && !overrides.rate;
    if (has_own_times && (overrides.duration || overrides.iterations)) {
      throw InputError(
          fmt::format("{}: the stages or search of the scenario {} set its length", scenario.place, scenario.name),
          "add --users or --rate for a constant load");
    }
    if (has_own_times) continue;
    Seconds duration_s = scenario.end_s > 0 ? scenario.end_s - std::max(scenario.start_s, written_warm_up_s) : 0;
    if (overrides.duration || overrides.iterations) {
      duration_s = overrides.duration ? parse_duration(*overrides.duration) : 0;
      scenario.iterations = overrides.iterations.value_or(0);
    }
    if (scenario.ramp_s == written_warm_up_s) scenario.ramp_s = std::min(scenario.ramp_s, plan.warm_up_s);
    scenario.end_s = duration_s > 0 ? std::max(scenario.start_s, plan.warm_up_s) + duration_s : 0;
  }
}

void apply(const Overrides& overrides, LoadPlan& plan) {
  override_times(plan, overrides);
  for (Scenario& scenario : plan.scenarios) {
    override_pattern(scenario, overrides);
    scenario.thinks &= !overrides.no_think;
    for (const std::string& text : overrides.parameters) {
      const auto assignment = assignment_in(text, "--param", "NAME=VALUE");
      for_each_test(scenario, [&](Test& test) { set_parameter(test, assignment.first, assignment.second); });
    }
  }
  for (const std::string& text : overrides.hosts) {
    const auto [from, to] = assignment_in(text, "--map-host", "FROM=TO");
    plan.hosts[from] = to;
  }
  for (const std::string& text : overrides.thresholds) plan.thresholds.push_back(parse_threshold(text));
  for (const std::string& text : overrides.require) {
    [[maybe_unused]] const Requirement well_formed{text};
    plan.require.push_back(text);
  }
  plan.agents = overrides.agents.value_or(plan.agents);
  if (overrides.http) plan.http = choice_named<HttpVersion>(*overrides.http);
  if (!overrides.ca_file.empty()) plan.ca_file = fs::absolute(overrides.ca_file).lexically_normal().string();
  plan.insecure |= overrides.insecure;
  if (!overrides.client_cert.empty()) plan.client_cert = path_or_variable(fs::current_path(), overrides.client_cert);
  if (!overrides.client_key.empty()) plan.client_key = path_or_variable(fs::current_path(), overrides.client_key);
  if (!overrides.proxy.empty()) plan.proxy = overrides.proxy;
  if (overrides.abort) abort_on_thresholds(plan, parse_duration(*overrides.abort));
}

void check(const LoadPlan& plan, const fs::path& file) {
  if (plan.scenarios.empty()) {
    throw InputError(file.string() + " has no scenario to run",
                     plan.notes.empty() ? "add a [[scenario]] with a [[scenario.request]]" : plan.notes.front());
  }
  if (plan.client_cert.empty() && !plan.client_key.empty()) throw InputError("a client_key needs a client_cert");
  std::set<std::string> names;
  for (const Scenario& scenario : plan.scenarios) {
    const auto refuse = [&](const std::string& message, const std::string& hint) {
      throw InputError(fmt::format("{}: the scenario {} {}", scenario.place, scenario.name, message), hint);
    };
    if (!names.insert(scenario.name).second) refuse("has the name of another", "rename one");
    if (scenario.search) {
      if (plan.scenarios.size() > 1 || plan.warm_up_s > 0)
        refuse("searches, so it must run alone", "remove the other scenarios and the warm-up");
      if (std::ranges::all_of(plan.thresholds, &Threshold::only_warns))
        refuse("searches, but has no threshold", R"(add thresholds = ["p95 < 200ms"])");
      if (std::ranges::any_of(plan.thresholds, [](const Threshold& one) { return one.abort_after_s.has_value(); }))
        refuse("searches, so it cannot abort", "remove abort");
    }
    if (!scenario.stages.empty() && scenario.end_s <= plan.warm_up_s)
      refuse("ends within the warm-up", "make its stages longer");
    if (scenario.end_s == 0 && scenario.iterations == 0 && !scenario.search)
      refuse("would never end", R"(give it duration = "60s" or iterations = 100)");
    if (scenario.rate > 0 && scenario.mix == Mix::pace) refuse("has both a rate and a pace", "remove one");
    if (scenario.goal && scenario.end_s == 0) refuse("has a goal but no duration", "give it one");
  }
}

}  // namespace

bool is_url(const std::string& name) { return Url::split(name).has_value(); }

void abort_on_thresholds(LoadPlan& plan, Seconds after_s) {
  if (std::ranges::none_of(plan.thresholds, can_abort))
    throw InputError("there is no threshold to abort on", R"(add one such as "error_rate < 5%")");
  for (Threshold& threshold : plan.thresholds) {
    if (can_abort(threshold) && !threshold.abort_after_s) threshold.abort_after_s = after_s;
  }
}

std::string path_or_variable(const fs::path& folder, const std::string& written) {
  return contains(written, "{{") ? written : resolve_path(folder, written);
}

StringMap files_of(const LoadPlan& plan) {
  StringMap files{{plan.ca_file, "ca_file"}};
  for (const std::string& file : {plan.client_cert, plan.client_key}) {
    if (!contains(file, "{{")) files.emplace(file, "the client's certificate");
  }
  for (const Scenario& scenario : plan.scenarios) {
    for_each_test(scenario, [&](const Test& test) {
      for (const Table& table : test.tables) files.emplace(table.file, table.place);
      add_files(test.steps, files);
    });
  }
  files.erase("");
  return files;
}

LoadFile read_load_file(const fs::path& file, const Overrides& overrides) {
  if (!is_url(file.string()) && !fs::is_regular_file(file))
    throw InputError("there is no file " + file.string(), "name a .toml, .loadtest or .webtest file, or a URL");
  const std::string extension = lower(file.extension().string());
  if (!overrides.run_settings.empty() && extension != ".loadtest")
    throw InputError("--run-settings is for a .loadtest");
  Reading reading(overrides);
  LoadFile read;
  if (is_url(file.string())) {
    read.plan = plan_for_url(file.string(), overrides);
  } else if (extension == ".webtest") {
    read.plan = plan_for(read_webtest(file.string(), file.string(), reading));
    read.plan.scenarios.front().iterations = overrides.users.value_or(1);
  } else if (extension == ".loadtest") {
    read.plan = read_loadtest(file, reading);
  } else {
    read = read_toml(file, reading);
  }
  LoadPlan& plan = read.plan;
  if (plan.name.empty()) plan.name = file.filename().string();
  plan.notes = reading.notes;
  if (plan.proxy.empty()) plan.proxy = reading.proxy;
  apply(overrides, plan);
  for (const auto& [needed, place] : files_of(plan)) reading.has_file(place, needed);
  reading.throw_refusals();
  read.used = reading.used;
  check(plan, file);
  return read;
}

}  // namespace muster::load
