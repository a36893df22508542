#include "client/rerun.h"

#include <fmt/core.h>

#include "base/capture.h"
#include "client/connection.h"
#include "client/follow.h"
#include "client/report_files.h"
#include "client/run_labels.h"
#include "client/submit.h"
#include "platform/process.h"
#include "platform/system.h"
#include "protocol/codec.h"
#include "reports/console.h"
#include "reports/rerun.h"

namespace muster::client {
namespace {

/// Returns what it printed.
std::string run_build(const Build& build) {
  print_error_text("Building " + build.directory);
  const platform::Completed done = platform::run_to_end(
      {.arguments = build.arguments, .directory = build.directory, .environment = platform::environment()});
  if (done.status.succeeded()) return done.output;
  print_error_text(Capture::ends_of(done.output));
  throw Error(fmt::format("the build of {} failed", build.directory), "fix it, and run this again", ExitCode::failed);
}

void build_again(const Plan& plan) {
  std::string said;
  for (const Build& build : plan.builds) said += run_build(build);
  for (const Suite& suite : plan.suites) {
    // Cargo names a program after its dependencies and its compiler, and leaves the old one where it was.
    if (suite.runner == "cargo" && !fs::is_directory(suite.target) &&
        !contains(said, fs::path(suite.target).filename().string()))
      throw InputError(fmt::format("the build no longer makes {}", suite.target),
                       "use `muster run --failed` or `muster run`");
  }
}

ExitCode run_again(Connection& connection, const RunRecord& earlier, const Plan& plan, const RunOptions& options) {
  if (!connection.is_remote()) build_again(plan);
  const std::string run =
      submit_again(connection, plan, options, labels_for_rerun(earlier, plan.directory, connection.is_remote()));
  return present(connection, run, Follow::own, options);
}

Arrangement arrangement_for(const RunView& view, const TestView& test, const ReplayOptions& asked) {
  Arrangement arrangement{.agent = asked.agent};
  if (!asked.alone && asked.after.empty() && asked.beside.empty()) arrangement.after = predecessors_of(view, test);
  const NamedTest own = named(view, test);
  for (const std::string& name : asked.after) arrangement.after.push_back({own.source, own.configuration, name});
  const std::vector<NamedTest> neighbours = neighbours_of(view, test);
  std::uint32_t unused_track = 1;
  for (const NamedTest& neighbour : neighbours) unused_track = std::max(unused_track, neighbour.track + 1);
  for (const std::string& name : asked.beside) {
    const auto known = std::ranges::find(neighbours, name, &NamedTest::name);
    arrangement.beside.push_back(known != neighbours.end() ? *known : named(view, find_test(view, name)));
    if (known == neighbours.end()) arrangement.beside.back().track = unused_track++;
  }
  const auto is_own = [&](const NamedTest& other) { return is_same_test(other, own); };
  if (std::ranges::any_of(arrangement.after, is_own) || std::ranges::any_of(arrangement.beside, is_own))
    throw InputError("a test cannot run after or beside itself", "use `muster run --repeat` to run it several times");
  return arrangement;
}

}  // namespace

Plan recall(Connection& connection, const std::string& run, RunView& view) {
  follow(connection, connection.resolve(run), Follow::stored, view, nullptr);
  if (!view.end)
    throw InputError(fmt::format("run {} has not ended", view.run.id), "wait for it with `muster runs watch`");
  return decode<Plan>(connection.call("GET", fmt::format("runs/{}/plan", view.run.id)));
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

RunOptions with_slots_for(const Arrangement& arrangement, RunOptions options) {
  if (!options.remote && !options.jobs) options.jobs = std::max(platform::usable_cpus(), slots_for(arrangement));
  return options;
}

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

ExitCode replay(const std::string& run, const std::string& test, const RunOptions& options,
                const ReplayOptions& asked) {
  if (!asked.agent.empty() && !options.remote) throw InputError("--agent is for remote runs", "add --remote");
  check_place(options);
  check_reports(options.reports);
  Connection connection(options.remote);
  RunView view;
  Plan plan = recall(connection, run, view);
  const TestView& found = find_test(view, test);
  const Arrangement arrangement = arrangement_for(view, found, asked);
  arrange(plan, named(view, found), arrangement);
  clear_reports(options.reports);
  return run_again(connection, view.run, plan, with_slots_for(arrangement, options));
}

}  // namespace muster::client
