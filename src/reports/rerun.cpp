#include "reports/rerun.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {
namespace {

NamedTest with_unsuccessful_cases(const RunView& view, const TestView& test) {
  NamedTest owed = named(view, test);
  for (const TestView& one : test.cases) {
    if (one.parent.empty() || one.outcome() == Outcome::passed || one.outcome() == Outcome::skipped) continue;
    owed.cases.push_back(one.listed.name.substr(one.parent.size()));
  }
  return owed;
}

/// The tests that failed, did not run or are unproven, and every test of a source that had an error, since no test
/// stands for that.
std::vector<NamedTest> unsuccessful(const RunView& view, const Plan& plan) {
  std::vector<NamedTest> tests;
  const std::vector<TestId> unproven =
      view.account().has_failed() ? std::vector<TestId>() : view.account().unproven_tests();
  for (TestId id = 0; id < view.tests.size(); ++id) {
    const TestView& test = view.tests[id];
    const bool lacks_a_case = std::ranges::count(test.cases, Outcome::not_run, &TestView::outcome) > 0;
    const bool fails_as_flaky = test.outcome() == Outcome::flaky && plan.retry.fail_on_flaky;
    if (is_failure(test.outcome()) || test.outcome() == Outcome::not_run || fails_as_flaky || lacks_a_case ||
        std::ranges::binary_search(unproven, id))
      tests.push_back(with_unsuccessful_cases(view, test));
  }
  // A rerun that ended before it listed a source still owes that source's tests.
  for (const NamedTest& owed : plan.only) {
    const auto holds_it = [&](const SourceView& source) { return owed.is_in(source.name, source.configuration); };
    if (view.exit_code() != ExitCode::passed && std::ranges::none_of(view.sources, holds_it)) tests.push_back(owed);
  }
  for (const Suite& suite : plan.suites) {
    const auto is_listed = [&](const Configuration& configuration) {
      return std::ranges::any_of(view.sources, [&](const SourceView& source) {
        return source.name == suite.name && source.configuration == configuration.values;
      });
    };
    const bool unlisted = view.exit_code() != ExitCode::passed && plan.only.empty() &&
                          !std::ranges::all_of(suite.configurations, is_listed);
    // A host that runs without a listing leaves no trace of the tests that it did not get to.
    const bool is_partly_listed = view.account().awaits(listing_step(suite.name)) && plan.only.empty();
    if (unlisted || is_partly_listed || std::ranges::any_of(view.problems, [&](const Problem& problem) {
          return problem.severity != Severity::note &&
                 (problem.source == suite.name || problem.source.starts_with(suite.name + " ["));
        })) {
      tests.push_back({suite.name});
    }
  }
  return tests;
}

}  // namespace

void narrow(Plan& plan, std::vector<NamedTest> tests) {
  plan.only = std::move(tests);
  plan.shard = {};
  plan.slicing = {};
  plan.repeat = 1;
  plan.minimum_tests = 0;
}

NamedTest named(const RunView& view, const TestView& test) {
  return {view.sources[test.source].name, view.sources[test.source].configuration, view.tests[test.id].listed.name};
}

void narrow_to_failures(Plan& plan, const RunView& view) {
  std::vector<NamedTest> tests = unsuccessful(view, plan);
  if (tests.empty()) throw Error(fmt::format("no test of run {} failed", view.run.id), {}, ExitCode::no_tests);
  narrow(plan, std::move(tests));
  plan.replay = false;
}

}  // namespace muster
