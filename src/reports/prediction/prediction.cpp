#include "reports/prediction/prediction.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reports/prediction/simulated_lab.h"

namespace muster {
namespace {

constexpr std::size_t most_tests_simulated = 200'000;

// A simulation that misses the real time by more than both of these says nothing of other sizes.
constexpr double tolerated_share = 0.1;
constexpr Seconds tolerated_s = 0.1;

std::string attribute_for_source(std::size_t index) { return fmt::format("source-{}", index); }

const Suite& suite_of(const Plan& plan, const SourceView& source) {
  const auto found = std::ranges::find(plan.suites, source.name, &Suite::name);
  if (found == plan.suites.end()) throw Error("the run's plan has no suite " + source.name);
  return *found;
}

Suite simulated_suite(const Suite& real, const SourceCosts& costs, std::size_t index) {
  Suite suite{.name = real.name,
              .configurations = {{costs.source.configuration, {attribute_for_source(index)}}},
              .isolation = real.isolation,
              .tests = real.tests,
              .order = real.order,
              .keeps_order = real.keeps_order};
  for (TestCase& test : suite.tests) {
    test.constraints = std::make_shared<Constraints>(test.constraints ? *test.constraints : Constraints());
    test.constraints->require.clear();
    if (!costs.test_s.contains(test.name)) test.constraints->skip_reason = "it did not run";
  }
  return suite;
}

/// Only what decides where and when tests run. Scripts and selection have had their effect on the costs.
Plan simulated_plan(const Plan& real, const RunCosts& costs) {
  Plan plan{.rules = real.rules, .slicing = real.slicing, .repeat = real.repeat};
  for (Rule& rule : plan.rules) rule.constraints.require.clear();
  for (const SourceCosts& source : costs.sources)
    plan.suites.push_back(simulated_suite(suite_of(real, source.source), source, plan.suites.size()));
  return plan;
}

/// A listing's bonds are not stored, but these follow from the plan.
void bond_tests(const Plan& plan, RunCosts& costs) {
  for (SourceCosts& source : costs.sources) {
    const Suite& suite = suite_of(plan, source.source);
    const bool is_one_assembly = suite.runner == "dotnet" && !suite.options.contains("spread") &&
                                 suite.isolation == Isolation::native && source.agents.size() == 1;
    if (!is_one_assembly && suite.order.empty()) continue;
    for (TestCase& test : source.tests) test.together = "whole source";
  }
}

std::vector<AgentProfile> agents_of(const Plan& plan, const RunCosts& costs, const Fleet& fleet) {
  std::vector<AgentProfile> agents;
  for (const auto& [name, slots] : costs.slots) {
    AgentProfile& agent = agents.emplace_back(AgentProfile{name, slots});
    const std::optional<AgentId> member = find_member(fleet, name);
    for (std::size_t index = 0; index < costs.sources.size(); ++index) {
      const SourceCosts& source = costs.sources[index];
      const Suite& suite = suite_of(plan, source.source);
      const auto cell = std::ranges::find(suite.configurations, source.source.configuration, &Configuration::values);
      const bool matches = member && cell != suite.configurations.end() &&
                           meets_all(fleet[*member].profile.attributes, suite.require) &&
                           meets_all(fleet[*member].profile.attributes, cell->require);
      if (matches || source.agents.contains(name)) agent.attributes[attribute_for_source(index)];
    }
  }
  return agents;
}

/// Further agents are copies of those that took part, in turn.
std::vector<AgentProfile> resized(const std::vector<AgentProfile>& agents, std::uint32_t count, bool is_local) {
  std::vector<AgentProfile> lab;
  for (std::uint32_t index = 0; index < (is_local ? 1 : count); ++index) {
    AgentProfile& agent = lab.emplace_back(agents[index % agents.size()]);
    agent.name = std::to_string(index);
    if (is_local) agent.slots = count;
  }
  return lab;
}

std::vector<History> history_from(const RunCosts& costs) {
  std::vector<History> all;
  for (const SourceCosts& source : costs.sources) {
    History& history = all.emplace_back(History{source.source.name, describe(source.source.configuration)});
    for (const TestCase& test : source.tests) {
      const auto group = source.group_s.find(test.group);
      history.tests.push_back(
          {test.name, source.test_s.at(test.name), group != source.group_s.end() ? group->second : 0, false, 1});
    }
  }
  return all;
}

/// A stored plan has these requirements in place of `every_agent`.
bool is_tied_to_named_agents(const Suite& suite) {
  const auto names_one = [](const Strings& requirements) {
    return std::ranges::any_of(requirements, [](const std::string& text) { return text.starts_with("name="); });
  };
  return names_one(suite.require) || std::ranges::any_of(suite.configurations, names_one, &Configuration::require);
}

std::string obstacle_to_predicting(const RunView& view, const Plan& plan, bool is_local) {
  if (!view.end) return "the run has not ended";
  if (!is_local && std::ranges::any_of(plan.suites, is_tied_to_named_agents))
    return "its tests must run on particular agents";
  if (plan.replay) return "a replay runs its tests in a fixed order";
  if (view.tally()[Outcome::not_run] > 0) return "some tests did not run, so their times are not known";
  if (view.tests.size() > most_tests_simulated) return "the run has over 200,000 tests";
  if (std::ranges::all_of(view.tests, [](const TestView& test) { return test.attempts.empty(); })) return "no test ran";
  return {};
}

}  // namespace

Prediction predict(const RunView& view, const Plan& plan, const Fleet& fleet, bool is_local) {
  if (std::string obstacle = obstacle_to_predicting(view, plan, is_local); !obstacle.empty())
    return {.why_none = std::move(obstacle)};
  RunCosts costs = costs_of(view);
  std::erase_if(costs.sources, [](const SourceCosts& source) { return source.tests.empty(); });
  bond_tests(plan, costs);
  const Plan simulated = simulated_plan(plan, costs);
  const std::vector<AgentProfile> agents = agents_of(plan, costs, fleet);
  const auto simulate = [&](std::uint32_t count, const std::vector<History>& history) {
    const std::optional<Seconds> testing_s =
        SimulatedLab(simulated, costs, resized(agents, count, is_local), is_local).run(history);
    return costs.before_s + testing_s.value_or(never) + costs.after_s;
  };
  const auto miss_s = [&](Seconds predicted_s) { return std::abs(predicted_s - view.run.duration_s); };

  Prediction prediction{is_local ? agents.front().slots : static_cast<std::uint32_t>(agents.size())};
  // Nothing records whether history knew the tests when the run began, so the better fit decides.
  std::vector<History> history = history_from(costs);
  Seconds as_now_s = simulate(prediction.used, history);
  if (const Seconds unaided_s = simulate(prediction.used, {}); miss_s(unaided_s) < miss_s(as_now_s)) {
    as_now_s = unaided_s;
    history.clear();
  }
  if (miss_s(as_now_s) > std::max(tolerated_share * view.run.duration_s, tolerated_s)) {
    prediction.why_none =
        "its tests, phases and rules do not account for its time; it may have shared its agents with other runs, or "
        "kept to locks or an order that its framework declares";
    return prediction;
  }
  const std::uint32_t used = prediction.used;
  for (const std::uint32_t count : std::set{(used + 1) / 2, used, used + 1, 2 * used, 4 * used}) {
    const Seconds duration_s = count == used ? as_now_s : simulate(count, history);
    if (duration_s < never) prediction.sizes.push_back({count, duration_s});
  }
  return prediction;
}

}  // namespace muster
