#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/connection.h"
#include "client/follow.h"
#include "client/options.h"
#include "client/plan/plan_builder.h"
#include "client/plan/targets.h"
#include "client/report_files.h"
#include "client/run_labels.h"
#include "client/submit.h"
#include "load/engine/single_pass.h"
#include "load/engine/worker.h"
#include "load/formats/load_file.h"
#include "load/model/shares.h"
#include "load/reports/presenter.h"
#include "load/reports/reports.h"
#include "load/script/program.h"
#include "model/labels.h"
#include "platform/conventions.h"
#include "reports/console.h"
#include "reports/reports.h"

namespace muster::cli {
namespace {

struct LoadOptions {
  std::string file;
  load::Overrides overrides;
  std::string compare;  ///< A run's number, "last", or a JSON report.
  std::optional<std::string> wait;
  std::optional<std::string> project;
  bool once = false;
  bool no_build = false;
};

ExitCode run_load(const LoadOptions& load, const client::RunOptions& options);

/// Adds a suite for each target whose tests are in the mix.
void add_suites(client::Project& project, const LoadOptions& options) {
  const TargetOptions target_options{.build = !options.no_build, .tell = print_error_text, .project = project.folder};
  std::vector<Suite>& suites = project.plan.suites;
  std::map<std::string, std::vector<std::uint32_t>> by_target;
  for (load::Scenario& scenario : project.plan.load->scenarios) {
    for_each_test(scenario, [&](load::Test& test) {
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

client::Project make_project(const LoadOptions& options) {
  load::LoadFile file = load::read_load_file(options.file, options.overrides);
  validate(file.plan);
  check_plan(file.plan);
  client::Project project{.folder = fs::absolute(options.file).lexically_normal().parent_path()};
  Plan& plan = project.plan;
  plan.project = options.project.value_or("");
  plan.title = "load: " + file.plan.name;
  plan.directory = project.folder.string();
  plan.wait_s = options.wait ? parse_duration(*options.wait) : 0;
  plan.roles = std::move(file.roles);
  // The first suite has no tests. It carries the files that users read.
  Suite files{
      .name = plan.title, .runner = "command", .directory = project.folder.string(), .files = std::move(file.files)};
  files.configurations.emplace_back();
  for (const auto& [path, place] : files_of(file.plan)) files.files.push_back(path);
  plan.suites.push_back(std::move(files));
  plan.load = std::make_shared<load::LoadPlan>(std::move(file.plan));
  add_suites(project, options);
  return project;
}

std::optional<load::Baseline> find_baseline(client::Connection& connection, const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (name != "last" && !parse_number(name)) return load::read_baseline(name);
  RunView earlier;
  client::follow(connection, connection.resolve(name), client::Follow::stored, earlier, nullptr);
  const load::View* view = load::load_view_of(earlier);
  if (view == nullptr)
    throw InputError(fmt::format("run {} is not a load run", earlier.run.id), "`muster runs` lists them");
  return load::Baseline{fmt::format("run {}", earlier.run.id), std::string(view->verdict()), view->rows()};
}

ExitCode run_once(const LoadOptions& load, const client::RunOptions& options) {
  if (options.remote || !options.reports.empty() || !load.compare.empty() || !load.overrides.thresholds.empty()) {
    throw InputError("--once runs here and measures nothing",
                     "use --iterations 1 for a report, a threshold or --remote");
  }
  if (!options.labels.empty()) throw InputError("--once stores no run to label", "leave --label out");
  const Plan plan = make_project(load).plan;
  for (const std::string& note : plan.load->notes) print_error_text("note: " + note);
  return load::run_once(*plan.load, plan.suites, print_line) ? ExitCode::passed : ExitCode::failed;
}

ExitCode run_load(const LoadOptions& load, const client::RunOptions& options) {
  if (platform::is_windows && !options.remote) {
    throw InputError("the load generator does not run on Windows", "use --remote, with agents on Linux");
  }
  if (load.once) return run_once(load, options);
  client::check_place(options);
  for (const std::string& report : options.reports) load::check_report_name(report);
  StringMap given_labels = parse_labels(options.labels);
  client::Project project = make_project(load);
  client::check_reports(options.reports, project.plan.suites.front().files);
  client::Connection connection(options.remote);
  RunView view;
  const auto presenter = std::make_shared<load::Presenter>();
  view.presenter = presenter;
  // Before the reports are cleared, since one of them may be the baseline.
  presenter->view.baseline = find_baseline(connection, load.compare);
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

void add_load_worker(Command& muster) {
  Command& command = muster.add_command("load-worker", "What an agent starts to generate load");
  command.is_hidden = true;
  auto& folder = command.own<std::string>();
  command.action = [&] {
    load::serve_as_worker(folder);
    return ExitCode::passed;
  };
  command.option("folder", &folder, "DIR", "Where its job is").required();
}

}  // namespace

void add_load_command(Command& muster) {
  Command& command = muster.add_command("load", "Run a load test here, or on a controller's agents");
  auto& load = command.own<LoadOptions>();
  auto& options = command.own<client::RunOptions>();
  command.action = [&] { return run_load(load, options); };
  load::Overrides& given = load.overrides;
  command.option("file", &load.file, "FILE", "A TOML scenario, a .loadtest or a .webtest").required();
  command.start_group("The load");
  command.option("--users", &given.users, "N", "A constant number of users; with a rate, the most")
      .between(1, load::most_users);
  command.option("--rate", &given.rate, "N", "Iterations to start each second").between(1e-6, 1e9);
  command.option("--duration", &given.duration, "DURATION", "How long to measure");
  command.option("--iterations", &given.iterations, "N", "Stop after this many in each scenario").positive();
  command.option("--warm-up", &given.warm_up, "DURATION", "Load that comes first and is not measured");
  command.flag("--no-think", given.no_think, "Leave out think times");
  command.flag("--once", load.once, "Try it: one user, one pass, a line for each request");
  command.start_group("The scenario");
  command.option("--param", &given.parameters, "NAME=VALUE", "The value of {{NAME}}");
  command.option("--run-settings", &given.run_settings, "NAME", "Which run configuration of a .loadtest to use");
  command.flag("--skip-custom", given.skip_custom, "Run without custom .NET rules and plug-ins");
  command.flag("--no-build", load.no_build, "Do not build test projects first");
  command.start_group("Connections");
  command.option("--map-host", &given.hosts, "FROM=TO", "Connect elsewhere, as in shop.example=127.0.0.1:8080");
  command.option("--http", &given.http, "VERSION", "1.1, 2, or auto for what a TLS server prefers (1.1)");
  command.option("--ca-file", &given.ca_file, "FILE", "Trust these certificates instead of the system's");
  command.flag("--insecure", given.insecure, "Do not verify certificates");
  command.start_group("Choosing machines");
  add_place_options(command, options);
  command.option("--require", &given.require, "EXPR", "What an agent must have to generate load");
  command.option("--agents", &given.agents, "N", "How many agents generate load (all that match)").positive();
  command.option("--wait", &load.wait, "DURATION", "How long to wait for matching agents to appear");
  command.option("--project", &load.project, "NAME", "The project that owns the run");
  command.start_group("Results");
  command.option("--threshold", &given.thresholds, "EXPR", "What must hold, as in \"p95 < 200ms\"");
  command.option("--compare", &load.compare, "RUN", "Compare with a run's number, \"last\", or a JSON report");
  command.option("--report", &options.reports, "FILE", "Write a report: .json, .xml (JUnit) or .html");
  command.flag("-q,--quiet", options.quiet, "Print only the result");
  add_label_option(command, options);
  add_load_worker(muster);
}

}  // namespace muster::cli
