#include "client/rerun.h"

#include <fmt/core.h>

#include "client/connection.h"
#include "client/follow.h"
#include "client/report_files.h"
#include "client/run_labels.h"
#include "client/submit.h"
#include "protocol/codec.h"
#include "reports/rerun.h"

namespace muster::client {
namespace {

/// An earlier run, and its plan.
Plan recall(Connection& connection, const std::string& run, RunView& view) {
  follow(connection, connection.resolve(run), Follow::stored, view, nullptr);
  if (!view.end)
    throw InputError(fmt::format("run {} has not ended", view.run.id), "wait for it with `muster runs watch`");
  return decode<Plan>(connection.call("GET", fmt::format("runs/{}/plan", view.run.id)));
}

ExitCode run_again(Connection& connection, const RunRecord& earlier, const Plan& plan, const RunOptions& options) {
  const std::string run =
      submit_again(connection, plan, options, labels_for_rerun(earlier, plan.directory, connection.is_remote()));
  return present(connection, run, Follow::own, options);
}

const TestView& find_test(const RunView& view, const std::string& name) {
  const auto has_name = [&](const TestView& test) { return test.listed.name == name || view.title(test) == name; };
  const TestView* found = nullptr;
  for (const TestView& test : view.tests) {
    if (!has_name(test) && std::ranges::none_of(test.cases, has_name)) continue;
    if (found == nullptr || outweighs(test.outcome(), found->outcome())) found = &test;
  }
  if (found == nullptr) throw InputError(fmt::format("run {} has no test \"{}\"", view.run.id, name));
  return *found;
}

}  // namespace

ExitCode rerun(const std::string& run, const RunOptions& options, bool failed_only) {
  check_place(options);
  check_reports(options.reports);
  Connection connection(options.remote);
  RunView view;
  Plan plan = recall(connection, run, view);
  if (failed_only) narrow_to_failures(plan, view);
  clear_reports(options.reports);
  return run_again(connection, view.run, plan, options);
}

ExitCode replay(const std::string& run, const std::string& test, const RunOptions& options, bool alone) {
  check_place(options);
  check_reports(options.reports);
  Connection connection(options.remote);
  RunView view;
  Plan plan = recall(connection, run, view);
  const TestView& last = find_test(view, test);
  std::vector<NamedTest> tests;
  if (const std::optional<AttemptId> attempt = view.evidence_id(last); attempt && !alone) {
    for (const TestId earlier : view.tests_before(*attempt, view.tests.size()))
      tests.push_back(named(view, view.tests[earlier]));
  }
  tests.push_back(named(view, last));
  narrow(plan, std::move(tests));
  plan.replay = true;
  plan.retry = {};
  plan.fail_fast = false;
  clear_reports(options.reports);
  return run_again(connection, view.run, plan, options);
}

}  // namespace muster::client
