#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "load/formats/reading.h"
#include "load/model/measures.h"
#include "platform/system.h"

namespace muster::load {
namespace {

using visual_studio::Setting;

// At this speed, which is the stock LAN's, nothing is held back.
constexpr double unlimited_kbps = 1e6;

/// A counter of Visual Studio's, as a measure in the same unit.
std::optional<Measure> counterpart(const std::string& category, const std::string& counter,
                                   const std::string& machine) {
  const std::string name = category + "/" + counter;
  const std::string subject = machine.starts_with('[') ? "" : machine;
  if (name == "Processor/% Processor Time") return Measure{subject, "cpu_percent"};
  if (name == "Memory/Available MBytes") return Measure{subject, "memory_available_mb"};
  if (name == "LoadTest:Request/Avg. Response Time") return Measure{"", "mean"};
  if (name == "LoadTest:Request/Requests/Sec") return Measure{"", "rps"};
  if (name == "LoadTest:Request/Failed Requests") return Measure{"", "errors"};
  if (name == "LoadTest:Page/Avg. Page Time") return Measure{std::string(all_pages), "mean"};
  if (name == "LoadTest:Page/Pages/Sec") return Measure{std::string(all_pages), "rps"};
  return std::nullopt;
}

template <class Choice>
Choice choose(const Setting& element, const char* attribute, const std::map<std::string, Choice>& choices,
              Choice otherwise) {
  const std::string word = element.text(attribute);
  if (word.empty()) return otherwise;
  Strings known;
  for (const auto& [name, choice] : choices) {
    if (equal_ignoring_case(name, word)) return choice;
    known.push_back(name);
  }
  element.fail(fmt::format("there is no {} \"{}\"", attribute, word), suggestion(word, known));
}

std::uint32_t users_in(const Setting& element, const char* attribute) {
  const std::uint32_t users = element.count(attribute).value_or(0);
  if (users > most_users) element.fail(fmt::format("{} is over {}", attribute, with_commas(most_users)));
  return users;
}

void read_goal(const Setting& profile, const Setting& settings, Scenario& scenario) {
  const std::string category = profile.text("CategoryName");
  const std::optional<Measure> counter =
      counterpart(category, profile.text("CounterName"), profile.text("MachineName"));
  if (!counter) {
    profile.fail(fmt::format("Muster has no counter {}/{} to aim at", category, profile.text("CounterName")),
                 "use Processor/% Processor Time, Memory/Available MBytes or LoadTest:Request/Avg. Response Time");
  }
  scenario.users = users_in(profile, "MaxUserCount");
  scenario.goal = Goal{.measure = *counter,
                       .low = amount_in(profile, "MinTargetValue"),
                       .high = amount_in(profile, "MaxTargetValue"),
                       .least_users = std::max(users_in(profile, "MinUserCount"), 1U),
                       .most_added = std::max(users_in(profile, "MaxUserCountIncrease"), 1U),
                       .most_removed = std::max(users_in(profile, "MaxUserCountDecrease"), 1U),
                       .every_s = std::max(amount_in(settings, "SampleRate"), 1.0),
                       .falls_with_load = profile.flag("HigherValuesBetter").value_or(false),
                       .stop_at_goal = profile.flag("StopAdjustingAtGoal").value_or(false)};
}

Network read_network(const Setting& profile, const Setting& element, Reading& reading) {
  Network network{.name = element.text("Name"), .share = amount_in(profile, "Percentage")};
  network.down_kbps = network.up_kbps = std::max(parse_number(element.text("BandwidthInKbps")).value_or(0), 0.0);
  const std::function<void(const XmlElement&)> find_rules = [&](const XmlElement& node) {
    for (const XmlElement& child : node.children()) find_rules(child);
    if (node.name() != "LinkRule") return;
    const auto figure = [&](const Strings& path) {
      std::optional<XmlElement> found = node;
      for (const std::string& name : path) found = found ? found->child(name) : std::nullopt;
      return std::pair(found ? std::max(parse_number(trim(found->text())).value_or(0), 0.0) : 0,
                       found ? lower(found->attribute("unit")) : "");
    };
    const auto [speed, speed_unit] = figure({"Bandwidth", "Speed"});
    (node.attribute("dir") == "upstream" ? network.up_kbps : network.down_kbps) = speed * (speed_unit == "mbps"  ? 1000
                                                                                           : speed_unit == "bps" ? 0.001
                                                                                                                 : 1);
    const auto [time, time_unit] = figure({"Latency", "Fixed", "Time"});
    network.round_trip_s += time_unit == "sec" ? time : time / 1000;
    if (node.child("Loss") || node.child("Error") || node.child("Reorder")) {
      reading.refuse_unsupported(element.place(), "the loss and reordering of packets in " + network.name);
    }
  };
  if (const std::string text = element.text("NetworkProfileConfigurationXml"); !text.empty()) {
    const XmlDocument document(text, element.place());
    find_rules(document.root());
  }
  for (double* kbps : {&network.down_kbps, &network.up_kbps}) *kbps = *kbps >= unlimited_kbps ? 0 : *kbps;
  return network;
}

class LoadTestReader {
 public:
  LoadTestReader(const fs::path& path, Reading& reading)
      : reading_(reading),
        file_(path, {"LoadTest"}, reading.notes),
        root_(file_.root()),
        settings_(chosen_settings()) {}

  LoadPlan read() {
    reading_.level = choose<ValidationLevel>(
        settings_, "ValidationLevel",
        {{"Low", ValidationLevel::low}, {"Medium", ValidationLevel::medium}, {"High", ValidationLevel::high}},
        ValidationLevel::high);
    const bool counts = settings_.flag("UseTestIterations").value_or(false);
    plan_.name = root_.text("Name");
    plan_.warm_up_s = counts ? 0 : amount_in(settings_, "WarmupTime");
    plan_.cool_down_s = counts ? 0 : amount_in(settings_, "CoolDownTime");
    const Seconds duration_s = amount_in(settings_, "RunDuration");
    if (!counts && duration_s == 0) settings_.fail("RunDuration is 0", "give it in seconds");
    for (const Setting& element : root_.all("Scenarios/Scenario"))
      add_scenario(element, counts ? 0 : plan_.warm_up_s + duration_s);
    if (counts) divide_iterations(settings_.count("TestIterations").value_or(0));
    for (const Setting& plugin : root_.all("LoadTestPlugins/LoadTestPlugin")) {
      reading_.refuse_custom(plugin.place(), "the plug-in " + NetRule(plugin).full_name());
    }
    if (settings_.flag("SqlTracingEnabled").value_or(false)) settings_.note_no_equivalent("SQL tracing");
    read_counter_rules();
    return std::move(plan_);
  }

 private:
  Setting chosen_settings() const {
    std::string wanted = reading_.overrides.run_settings;
    if (wanted.empty()) wanted = platform::variable("Test.UseRunSetting").value_or(root_.text("CurrentRunConfig"));
    Strings names;
    for (const Setting& settings : root_.all("RunConfigurations/RunConfiguration")) {
      if (wanted.empty() || settings.text("Name") == wanted) return settings;
      names.push_back(settings.text("Name"));
    }
    root_.fail(fmt::format("there is no RunConfiguration \"{}\"", wanted), suggestion(wanted, names));
  }

  void divide_iterations(std::uint32_t iterations) {
    if (iterations == 0) settings_.fail("TestIterations is 0");
    double users_left = 0;
    for (const Scenario& scenario : plan_.scenarios) users_left += scenario.users;
    std::erase_if(plan_.scenarios, [&](Scenario& scenario) {
      const auto part = static_cast<std::uint32_t>(std::llround(iterations * (scenario.users / users_left)));
      users_left -= scenario.users;
      iterations -= part;
      scenario.iterations = scenario.iterations > 0 ? std::min<std::uint64_t>(scenario.iterations, part) : part;
      return part == 0;
    });
  }

  std::optional<Test> read_profile(const Setting& profile) {
    const std::string type = split(profile.text("Type"), ',').front();
    const std::string path = profile.path("Path");
    Test test;
    if (type.ends_with("UnitTestElement")) {
      test = {.place = profile.place(), .target = path};
      reading_.has_file(profile.place(), path);
    } else if (type.ends_with("DeclarativeWebTestElement") || lower(path).ends_with(".webtest")) {
      test = read_webtest(profile.place(), path, reading_);
    } else {
      reading_.refuse_custom(profile.place(), "the coded test " + profile.text("Name"));
      return std::nullopt;
    }
    test.name = profile.required("Name");
    test.share = amount_in(profile, "Percentage");
    for (const auto& [name, value] : pairs_in(settings_, "ContextParameters/ContextParameter"))
      set_parameter(test, name, value);
    return test;
  }

  void read_pattern(const Setting& profile, Scenario& scenario) const {
    scenario.users = scenario.initial_users = users_in(profile, "InitialUsers");
    const std::string pattern = profile.required("Pattern");
    if (pattern == "Step") {
      scenario.step_users = users_in(profile, "StepUsers");
      scenario.step_s = amount_in(profile, "StepDuration");
      scenario.step_ramp_s = amount_in(profile, "StepRampTime");
      if (scenario.step_users > 0) scenario.users = users_in(profile, "MaxUsers");
    } else if (pattern == "GoalBased") {
      read_goal(profile, settings_, scenario);
    } else if (pattern == "Constant") {
      scenario.ramp_s = std::max(plan_.warm_up_s - scenario.start_s, 0.0);
    } else {
      profile.fail("there is no Pattern \"" + pattern + "\"", "use Constant, Step or GoalBased");
    }
    scenario.initial_users = std::min(scenario.initial_users, scenario.users);
  }

  void read_surroundings(const Setting& element, Scenario& scenario) {
    for (const Setting& think : element.all("ThinkProfile")) {
      scenario.thinks = think.text("Pattern") != "Off";
      if (think.text("Pattern") == "NormalDistribution") scenario.think_deviation = amount_in(think, "Value");
    }
    for (const Setting& profile : element.all("BrowserMix/BrowserProfile")) {
      for (const Setting& written : profile.all("Browser")) {
        Browser& browser =
            scenario.browsers.emplace_back(Browser{written.text("Name"), amount_in(profile, "Percentage")});
        browser.connections = std::max(written.count("MaxConnections").value_or(browser.connections), 1U);
        for (const auto& [name, value] : pairs_in(written, "Headers/Header")) browser.headers.push_back({name, value});
      }
    }
    for (const Setting& profile : element.all("NetworkMix/NetworkProfile")) {
      for (const Setting& network : profile.all("Network"))
        scenario.networks.push_back(read_network(profile, network, reading_));
    }
    for (const std::string& agent : split(element.text("AllowedAgents"), ',')) {
      if (!trim(agent).empty()) scenario.agents.emplace_back(trim(agent));
    }
  }

  void add_scenario(const Setting& element, Seconds end_s) {
    Scenario scenario{.place = element.place(),
                      .name = element.required("Name"),
                      .start_s = amount_in(element, "DelayStartTime") +
                                 (element.flag("DisableDuringWarmup").value_or(false) ? plan_.warm_up_s : 0),
                      .end_s = end_s,
                      .iterations = element.count("MaxTestIterations").value_or(0),
                      .pause_s = amount_in(element, "DelayBetweenIterations"),
                      .mix = choose<Mix>(element, "TestMixType",
                                         {{"PercentageOfTestsStarted", Mix::iterations},
                                          {"PercentageOfUsersRunning", Mix::users},
                                          {"UserPacing", Mix::pace},
                                          {"Sequential", Mix::sequence}},
                                         Mix::iterations),
                      .vary_pace = element.flag("ApplyDistributionToPacingDelay").value_or(true),
                      .new_users_percent = amount_in(element, "PercentNewUsers", 100),
                      // Visual Studio, too, switches only on an agent that has a range.
                      .ip_switching = element.flag("IPSwitching") == false ? std::optional(false) : std::nullopt,
                      .connections = choose<Connections>(settings_, "WebTestConnectionModel",
                                                         {{"ConnectionPerUser", Connections::per_user},
                                                          {"ConnectionPool", Connections::pooled},
                                                          {"ConnectionPerTestIteration", Connections::per_iteration}},
                                                         Connections::per_user),
                      .pool_size = std::max(settings_.count("WebTestConnectionPoolSize").value_or(50), 1U)};
    for (const Setting& profile : element.all("LoadProfile")) read_pattern(profile, scenario);
    read_surroundings(element, scenario);
    for (const Setting& profile : element.all("InitializeTest/TestProfile")) scenario.setup = read_profile(profile);
    for (const Setting& profile : element.all("TerminateTest/TestProfile")) scenario.teardown = read_profile(profile);
    for (const Setting& profile : element.all("TestMix/TestProfile")) {
      if (scenario.mix != Mix::sequence && amount_in(profile, "Percentage") == 0) continue;
      if (std::optional<Test> test = read_profile(profile)) scenario.tests.push_back(std::move(*test));
    }
    if (scenario.tests.empty() || scenario.users == 0 || (end_s > 0 && scenario.start_s >= end_s)) {
      return element.note(fmt::format("the scenario {} is left out: it has no tests, users or time", scenario.name));
    }
    plan_.scenarios.push_back(std::move(scenario));
  }

  void read_counter_rule(const NetRule& rule, const std::string& category, const std::string& counter,
                         const std::string& machine) {
    if (rule.name().empty())
      return reading_.refuse_custom(rule.element.place(), "the threshold rule " + rule.full_name());
    const std::optional<Measure> known = counterpart(category, counter, machine);
    if (!known || rule.name() != "ThresholdRuleCompareConstant") {
      unwatched_.insert(category);
      return;
    }
    const bool over = rule.flag("AlertIfOver");
    Threshold threshold{.measure = *known,
                        .comparison = over ? Comparison::at_most : Comparison::at_least,
                        .limit = rule.number("WarningThreshold"),
                        .only_warns = true};
    threshold.text = fmt::format("{} {} {}", describe(threshold.measure),
                                 over ? "<=" : ">=", exact_amount(threshold.measure, threshold.limit));
    if (std::ranges::count(plan_.thresholds, threshold.text, &Threshold::text) == 0)
      plan_.thresholds.push_back(threshold);
  }

  void read_counter_set(const Setting& set, const std::string& machine) {
    for (const Setting& category : set.all("CounterCategories/CounterCategory")) {
      // The controller's own machine is not watched.
      if (machine == "[CONTROLLER MACHINE]" && !category.text("Name").starts_with("LoadTest:")) continue;
      for (const Setting& counter : category.all("Counters/Counter")) {
        for (const Setting& rule : counter.all("ThresholdRules/ThresholdRule")) {
          read_counter_rule(NetRule(rule), category.text("Name"), counter.text("Name"), machine);
        }
      }
    }
  }

  void read_counter_rules() {
    for (const Setting& mapping : settings_.all("CounterSetMappings/CounterSetMapping")) {
      for (const Setting& reference : mapping.all("CounterSetReferences/CounterSetReference")) {
        for (const Setting& set : root_.all("CounterSets/CounterSet")) {
          if (set.text("Name") == reference.text("CounterSetName")) read_counter_set(set, mapping.text("ComputerName"));
        }
      }
    }
    if (unwatched_.empty()) return;
    settings_.note("some counter rules, which would only warn, are not watched, in " +
                   join({unwatched_.begin(), unwatched_.end()}, ", "));
  }

  Reading& reading_;
  visual_studio::SettingsFile file_;
  Setting root_;
  Setting settings_;
  LoadPlan plan_;
  std::set<std::string> unwatched_;
};

}  // namespace

LoadPlan read_loadtest(const fs::path& file, Reading& reading) { return LoadTestReader(file, reading).read(); }

}  // namespace muster::load
