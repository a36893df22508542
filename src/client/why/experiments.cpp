#include "client/why/experiments.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "client/follow.h"
#include "client/rerun.h"
#include "client/upload.h"
#include "client/why/explanation.h"
#include "reports/console.h"
#include "reports/rerun.h"

namespace muster::client {
namespace {

/// Whether any of `tests` had its result before the attempt `own`. The suite may hold some back, such as clean-ups.
bool any_came_before(const RunView& view, const std::vector<NamedTest>& tests, AttemptId own) {
  std::set<std::string_view> names;
  for (const NamedTest& test : tests) names.insert(test.name);
  return std::ranges::any_of(view.tests, [&](const TestView& other) {
    return names.contains(other.listed.name) && !other.attempts.empty() && other.attempts.front() < own;
  });
}

/// The second of two rows that look alike ends in " #2" as a test, and in " (2)" as a case.
std::string as_case_name(const std::string& row) {
  const std::size_t mark = row.rfind(") #");
  if (mark == std::string::npos || !parse_number(row.substr(mark + 3))) return row;
  return fmt::format("{}) ({})", row.substr(0, mark), row.substr(mark + 3));
}

Outcome outcome_of_case(const TestView& test, const std::string& case_name) {
  if (case_name.empty()) return test.outcome();
  const auto found =
      std::ranges::find_if(test.cases, [&](const TestView& one) { return one.listed.name == case_name; });
  return found != test.cases.end() ? found->outcome() : Outcome::not_run;
}

}  // namespace

Experiments::Experiments(Connection& connection, Plan plan, NamedTest test, std::string case_name)
    : connection_(connection), plan_(std::move(plan)), test_(std::move(test)), case_name_(std::move(case_name)) {
  plan_.experiment = true;
}

void Experiments::carry_out(Plan plan, RunView& view) {
  const RunId run = Upload().submit(connection_, std::move(plan), false, {});
  follow(connection_, std::to_string(run), Follow::own, view, nullptr);
  if (view.exit_code() == ExitCode::cancelled) throw Error("the experiments were cancelled", {}, ExitCode::cancelled);
}

std::vector<NamedTest> Experiments::list_native_predecessors() {
  Plan plan = plan_;
  narrow(plan, {{test_.source}});
  plan.replay = false;
  plan.purpose = Purpose::list;
  for (Suite& suite : plan.suites) {
    std::erase_if(suite.configurations, [&](const Configuration& each) {
      return suite.name == test_.source && each.values != test_.configuration;
    });
  }
  RunView view;
  carry_out(std::move(plan), view);
  // A run without a listing reports each row as a test. In an experiment, some are cases of their method.
  const auto lists = [&](std::string_view name) {
    return std::ranges::any_of(view.tests, [&](const TestView& test) { return test.listed.name == name; });
  };
  if (const std::string method(name_without_row(test_.name)); !lists(test_.name) && lists(method))
    case_name_ = as_case_name(std::exchange(test_.name, method));
  std::vector<NamedTest> tests;
  for (const TestView& test : view.tests) {
    if (test.listed.name == test_.name) return tests;
    tests.push_back(named(view, test));
  }
  print_problems(view);
  throw Error(fmt::format("{} no longer lists {}", test_.source, test_.name));
}

std::string Experiments::flaw_in(const RunView& view, const TestView& test, const Arrangement& arrangement) const {
  const std::optional<AttemptId> attempt = view.evidence_id(test);
  if (!attempt || test.outcome() == Outcome::not_run) return test.reason.empty() ? "it did not run" : test.reason;
  if (test.outcome() == Outcome::skipped) return "it was skipped";
  if (!arrangement.after.empty() && !any_came_before(view, arrangement.after, *attempt))
    return "they did not run first";
  if (!arrangement.beside.empty() && neighbours_of(view, test).empty()) return "they did not run at the same time";
  return "";
}

Observation Experiments::run(const Arrangement& arrangement) {
  Plan plan = plan_;
  arrange(plan, test_, arrangement);
  // A named agent is here or has gone, so there is nothing to wait for.
  if (!arrangement.agent.empty()) plan.wait_s = 0;
  RunView view;
  carry_out(std::move(plan), view);

  const auto test =
      std::ranges::find_if(view.tests, [&](const TestView& each) { return is_same_test(named(view, each), test_); });
  const std::string flaw = test == view.tests.end() ? "it was not listed" : flaw_in(view, *test, arrangement);
  const std::string heading = fmt::format("{:>10} {}", fmt::format("Try {}", ++count_), describe(arrangement));
  if (!flaw.empty()) {
    print_line(printable_line(fmt::format("{}: no result, since {}", heading, flaw.substr(0, flaw.find('\n')))));
    if (count_ == 1) print_problems(view);
    return Observation::nothing;
  }
  has_shared_a_process_ |= !arrangement.after.empty() && view.count_before(*view.evidence_id(*test)) > 0;
  const Outcome outcome = outcome_of_case(*test, case_name_);
  print_line(printable_line(fmt::format("{}: {}", heading, replace_all(std::string(name_of(outcome)), "_", " "))));
  if (!was_executed(outcome)) return Observation::nothing;
  return is_failure(outcome) ? Observation::failed : Observation::passed;
}

}  // namespace muster::client
