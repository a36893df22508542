

#include "cli/commands/commands.h"
#include "cli/dotnet_test_options.h"
#include "cli/shared_options.h"
#include "client/connection.h"
#include "client/desk/last_run.h"
#include "client/follow.h"
#include "client/options.h"
#include "client/report_files.h"
#include "client/run_labels.h"
#include "client/submit.h"
#include "formats/collector_settings.h"
#include "model/plan/labels.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

/// The files that the command line names for the run to use.
Strings named_inputs(const client::PlanOptions& plan) {
  Strings inputs = plan.targets;
  inputs.insert(inputs.end(), plan.files.begin(), plan.files.end());
  inputs.push_back(plan.settings);
  return inputs;
}

ExitCode run_tests(client::PlanOptions plan, client::RunOptions asked, bool failed_only) {
  if (failed_only && plan.shard) throw InputError("--failed runs all of the last run's failures", "leave out --shard");
  const bool has_own_targets = !plan.targets.empty();
  std::vector<NamedTest> failures = failed_only ? client::recall_failures(plan, asked) : std::vector<NamedTest>();
  if (plan.dry_run && !asked.reports.empty()) throw InputError("a dry run writes no report");
  client::check_place(asked);
  StringMap given_labels = parse_labels(asked.labels);
  client::check_reports(asked.reports, named_inputs(plan));
  client::clear_reports(asked.reports, plan.timings);
  auto [project, options] = client::prepare_run(plan, asked);
  if (failed_only) client::keep_failures(project.plan, std::move(failures), has_own_targets);
  client::clear_reports(options.reports);
  client::PendingLabels labels = client::find_labels(project.folder, std::move(given_labels));
  client::Connection connection(options.remote);
  const std::string run = client::submit(connection, project, options, std::move(labels));
  if (!plan.dry_run) client::remember_run(run, plan, options);
  if (options.detach) {
    print_line(run);
    return ExitCode::passed;
  }
  if (!plan.dry_run) return client::present(connection, run, client::Follow::own, options);

  RunView view;
  client::follow(connection, run, client::Follow::own, view, nullptr);
  client::print_problems(view);
  Screen screen(stdout);
  if (view.sliced) Terminal(view, screen, Detail::normal, connection.is_remote()).show_slices(*view.sliced);
  return view.exit_code();
}

}  // namespace

void add_run_command(Command& muster) {
  Command& command = muster.add_command("run", "Run tests here, or on a controller's agents");
  auto& plan = command.own<client::PlanOptions>();
  auto& options = command.own<client::RunOptions>();
  auto& dotnet = command.own<DotnetTestOptions>();
  auto& failed_only = command.own<bool>();
  command.action = [&] {
    translate(dotnet, plan, options);
    return run_tests(plan, options, failed_only);
  };
  add_plan_options(command, plan, options);
  command.option("--repeat", &plan.repeat, "N", "Run each test N times");
  command.flag("--every-agent", plan.every_agent, "Run each test on every matching agent");
  command.option("--priority", &plan.priority, "N", "Higher goes first in a shared lab (0)");
  command.flag("--xvfb", plan.xvfb, "Give each slot an X display of its own");
  command.flag("--detach", options.detach, "Print the number of the remote run, and leave it running");
  command.flag("--dry-run", plan.dry_run, "Show the slices and the predicted time, and run nothing");
  command.flag("--audit", plan.audit, "With --changed, run everything, and fail if a test that would be reused fails");
  command.start_group("Failures and retries");
  command.flag("--failed", failed_only, "Only what failed or did not run in the last run here, with today's files");
  command.flag("--fail-fast", plan.fail_fast, "Stop at the first failure");
  command.option("--retries", &plan.retries, "N", "Try a failed test up to N more times");
  command.option("--retry-budget", &plan.retry_budget, "N", "The most retries in the whole run").positive();
  command.flag("--fail-on-flaky", plan.fail_on_flaky, "Fail the run if a test passes only on a retry");
  command.option("--quarantine", &plan.quarantine, "EXPR", "Run these tests, but let their failures pass");
  command.option("--min-tests", &plan.minimum_tests, "N", "Fail if fewer tests run");
  command.start_group("Output");
  add_output_options(command, options);
  command.option("--collect", &plan.collect, "KIND[:K=V,...]",
                 "Diagnostics: " + join(collector_names(), ", ") + ", or \"XPlat Code Coverage\"");
  add_label_option(command, options);
  add_dotnet_run_options(command, dotnet);
}

}  // namespace muster::cli
