#include "load/command/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "client/connection.h"
#include "client/follow.h"
#include "client/plan/plan_builder.h"
#include "client/plan/targets.h"
#include "client/report_files.h"
#include "client/repository.h"
#include "client/run_labels.h"
#include "client/submit.h"
#include "load/command/baseline.h"
#include "load/engine/single_pass.h"
#include "load/formats/recordings.h"
#include "load/reports/presenter.h"
#include "load/reports/reports.h"
#include "load/script/check_plan.h"
#include "model/plan/labels.h"
#include "platform/conventions.h"
#include "reports/console.h"
#include "reports/reports.h"

namespace muster::load {
namespace {

/// Adds a suite for each target whose tests are in the mix.
void add_suites(client::Project& project, const LoadOptions& options) {
  const TargetOptions target_options{.build = !options.no_build, .tell = print_error_text, .project = project.folder};
  std::vector<Suite>& suites = project.plan.suites;
  std::map<std::string, std::vector<std::uint32_t>> by_target;
  for (Scenario& scenario : project.plan.load->scenarios) {
    for_each_test(scenario, [&](Test& test) {
      if (test.target.empty()) return;
      const auto [known, is_new] = by_target.try_emplace(test.target);
      SuiteRequest request{.place = test.place};
      request.suite.target = test.target;
      request.suite.directory = project.folder.string();
      for (Suite& suite :
           is_new ? client::resolve_targets(request, project.folder, target_options) : std::vector<Suite>()) {
        known->second.push_back(static_cast<std::uint32_t>(suites.size()));
        suites.push_back(std::move(suite));
      }
      test.suites = known->second;
    });
  }
}

/// Baselines go by this name, so files of one name in different folders must differ in it.
std::string name_in_project(const LoadPlan& plan, const fs::path& file, const fs::path& folder) {
  if (plan.name != file.filename().string()) return plan.name;
  return (fs::weakly_canonical(folder) / plan.name)
      .lexically_proximate(fs::weakly_canonical(client::repository_of(folder).top))
      .generic_string();
}

/// With `secrets`, the plan's passwords go there, since a plan is stored.
client::Project make_project(const LoadOptions& options, StringMap* secrets = nullptr) {
  LoadFile file = read_load_file(options.file, options.overrides);
  validate(file.plan);
  check_plan(file.plan);
  if (secrets != nullptr) *secrets = take_secrets_out(file.plan).secrets;
  client::Project project{.folder = is_url(options.file) ? fs::current_path()
                                                         : fs::absolute(options.file).lexically_normal().parent_path()};
  Plan& plan = project.plan;
  plan.project = options.project.value_or("");
  plan.title = "load: " + name_in_project(file.plan, options.file, project.folder);
  plan.directory = project.folder.string();
  plan.wait_s = options.wait ? parse_duration(*options.wait) : 0;
  plan.roles = std::move(file.roles);
  project.files = std::move(file.files);
  for (const auto& [path, place] : files_of(file.plan)) project.files.push_back(path);
  plan.load = std::make_shared<LoadPlan>(std::move(file.plan));
  add_suites(project, options);
  return project;
}

ExitCode try_once(const LoadOptions& load, const client::RunOptions& options) {
  if (options.remote || !options.reports.empty() || !load.compare.empty() || !load.overrides.thresholds.empty()) {
    throw InputError("--once runs here and measures nothing",
                     "use --iterations 1 for a report, a threshold or --remote");
  }
  if (!options.labels.empty()) throw InputError("--once stores no run to label", "leave --label out");
  const Plan plan = make_project(load).plan;
  for (const std::string& note : plan.load->notes) print_error_text("note: " + note);
  return run_once(*plan.load, plan.suites, print_line) ? ExitCode::passed : ExitCode::failed;
}

}  // namespace

ExitCode run_load(const LoadOptions& load, const client::RunOptions& options) {
  if (platform::is_windows && !options.remote) {
    throw InputError("the load generator does not run on Windows", "use --remote, with agents on Linux");
  }
  if (load.once) return try_once(load, options);
  client::check_place(options);
  for (const std::string& report : options.reports) load::check_report_name(report);
  StringMap given_labels = parse_labels(options.labels);
  StringMap secrets;
  client::Project project = make_project(load, &secrets);
  client::check_not_inputs(options.reports, project.files);
  client::Connection connection(options.remote);
  connection.own_run().secrets = std::move(secrets);
  RunView view;
  const auto presenter = std::make_shared<Presenter>();
  view.presenter = presenter;
  // Before the reports are cleared, since one of them may be the baseline.
  presenter->view.baseline = apply_baseline(connection, load.compare, project.plan);
  client::clear_reports(options.reports);
  const std::string run =
      client::submit(connection, project, options, client::find_labels(project.folder, std::move(given_labels)));
  Screen screen(stdout);
  Terminal terminal(view, screen, Detail::normal, connection.is_remote());
  client::follow(connection, run, client::Follow::own, view, options.quiet ? nullptr : &terminal);
  terminal.summarise();
  for (const std::string& report : options.reports) write_report(view, report);
  // A run whose end was not heard is invalid, whatever had failed by then.
  return presenter->view.judged || view.exit_code() == ExitCode::cancelled ? view.exit_code() : ExitCode::incomplete;
}

}  // namespace muster::load
