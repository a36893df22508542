#include "client/why/why.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/desk/variables.h"
#include "client/rerun.h"
#include "client/submit.h"
#include "client/why/experiments.h"
#include "client/why/explanation.h"
#include "model/plan/attributes.h"
#include "reports/console.h"
#include "reports/rerun.h"

namespace muster::client {
namespace {

constexpr std::size_t most_other_agents = 10;

/// What the test's suite and configuration ask of an agent.
Strings requirements_of(const Plan& plan, const NamedTest& test) {
  Strings all;
  for (const Suite& suite : plan.suites) {
    for (const Configuration& configuration : suite.configurations) {
      if (!test.is_in(suite.name, configuration.values)) continue;
      all.insert(all.end(), suite.require.begin(), suite.require.end());
      all.insert(all.end(), configuration.require.begin(), configuration.require.end());
    }
  }
  return all;
}

/// The agents that could run the test now. Those where the run saw it pass come first.
Strings available_agents(Connection& connection, const Strings& requirements, const RunView& view,
                         const TestView& test) {
  Strings names;
  for (const nlohmann::json& agent : nlohmann::json::parse(connection.call("GET", "agents"))) {
    const bool takes_work = agent.at("state") == "ready" || agent.at("state") == "running";
    if (takes_work && meets_all(agent.at("attributes").get<Attributes>(), requirements))
      names.push_back(agent.at("name"));
  }
  std::ranges::stable_partition(names, [&](const std::string& name) {
    return std::ranges::any_of(test.attempts, [&](AttemptId id) {
      return view.attempt(id).agent == name && is_pass(view.attempt(id).outcome);
    });
  });
  return names;
}

/// The case that has this name or title, or else the listed test.
const TestView& result_named(const RunView& view, const TestView& test, const std::string& name) {
  const auto found = std::ranges::find_if(test.cases, [&](const TestView& one) {
    return (one.listed.name == name || view.title(one) == name) &&
           (!one.parent.empty() || is_failure_or_flaky(one.outcome()));
  });
  return found != test.cases.end() ? *found : test;
}

void choose_agents(Suspects& suspects, Strings available, const std::string& failed_on) {
  if (available.empty()) return;
  suspects.agent = std::ranges::count(available, failed_on) > 0 ? failed_on : available.back();
  std::erase(available, suspects.agent);
  available.resize(std::min(available.size(), most_other_agents));
  suspects.other_agents = std::move(available);
}

void print_explanation(const Explanation& explanation) {
  print_line("----------");
  print_line(printable_line(explanation.sentence));
  if (!explanation.command.empty()) print_line("\nTo reproduce it:\n  " + printable_line(explanation.command));
  if (explanation.rule.empty()) return;
  print_line(fmt::format("\n{}\n  # muster.toml\n  {}", explanation.advice, join(explanation.rule, "\n  ")));
}

}  // namespace

ExitCode why(const std::string& run, const std::string& test, RunOptions options) {
  check_place(options);
  Connection connection(options.remote);
  connection.own_run().secrets = read_secrets(options.secrets);
  RunView view;
  const Plan plan = recall(connection, run, view);
  const TestView& failed = find_test(view, test);
  const TestView& result = result_named(view, failed, test);
  if (!is_failure_or_flaky(result.outcome()))
    throw InputError(fmt::format("{} did not fail in run {}", test, view.run.id), "name a failed or flaky test");

  Inquiry inquiry{view.run.id, options.remote, test, named(view, failed)};
  Suspects& suspects = inquiry.suspects;
  suspects.predecessors = {predecessors_of(view, failed), earlier_on_agent(view, failed)};
  suspects.neighbours = neighbours_of(view, failed);
  if (options.remote) {
    inquiry.agent = view.evidence(failed).agent;
    choose_agents(suspects, available_agents(connection, requirements_of(plan, inquiry.test), view, failed),
                  inquiry.agent);
  } else {
    connection.add_this_machine(plan, with_slots_for({.beside = suspects.neighbours}, std::move(options)));
  }
  Experiments experiments(connection, plan, inquiry.test, result.parent.empty() ? "" : result.listed.name);
  suspects.native_predecessors = experiments.list_native_predecessors();

  const Finding finding =
      investigate(suspects, [&](const Arrangement& arrangement) { return experiments.run(arrangement); });
  inquiry.shares_process = experiments.has_shared_a_process();
  print_explanation(explain(inquiry, finding));
  return ExitCode::passed;
}

}  // namespace muster::client
