#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/api_calls.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/artifacts.h"
#include "client/connection.h"
#include "client/follow.h"
#include "client/options.h"
#include "client/report_files.h"
#include "client/rerun.h"
#include "client/why/why.h"
#include "load/reports/reports.h"
#include "platform/system.h"
#include "reports/console.h"
#include "reports/reports.h"
#include "store/tables/indexer.h"

namespace muster::cli {
namespace {

using nlohmann::json;

/// The run's number. Throws InputError for a report that its kind of run does not have.
std::string checked_run(client::Connection& connection, const std::string& run, const Strings& reports) {
  const json record = json::parse(connection.call("GET", "runs/" + percent_encode(connection.resolve(run))));
  for (const std::string& report : reports)
    (record.at("kind") == "load" ? load::check_report_name : check_report_name)(report);
  return record.at("id").dump();
}

/// Writes what has been stored of a run to the files in `options`, and if asked to standard output.
ExitCode write_stored_run(const std::string& run, const client::RunOptions& options, bool prints_json) {
  client::Connection connection(options.remote);
  RunView view;
  client::follow(connection, checked_run(connection, run, options.reports), client::Follow::stored, view, nullptr);
  if (!options.artifacts.empty()) client::export_artifacts(connection, view, options.artifacts);
  if (prints_json) {
    write_json(view, std::cout);
    if (!std::cout.flush()) throw Error("cannot write the report to standard output");
  }
  if (!view.end) view.cut_short("the run had not ended when this report was written");
  client::write_reports(connection, view, options.reports);
  return ExitCode::passed;
}

ExitCode list_runs(const Listing& listing) {
  client::Connection connection(listing.remote);
  return print_listing(fetch_listing(connection, "runs", listing), listing,
                       {"RUN", "STATE", "STARTED (UTC)", "TOOK", "TESTS", "FAILED", "PROJECT", "USER", "TITLE"},
                       "There are no runs yet.", [](const json& run) {
                         const bool live = run.at("exit_code").is_null();
                         return Strings{run.at("id").dump(),
                                        run.at("state"),
                                        replace_all(run.at("created_at").get<std::string>().substr(0, 19), "T", " "),
                                        live ? "" : format_duration(run.at("duration_s")),
                                        (live ? run.at("settled").dump() + "/" : "") + run.at("tests").dump(),
                                        run.at("failures").dump(),
                                        run.at("project"),
                                        run.at("user"),
                                        run.at("title")};
                       });
}

ExitCode show_run(const std::string& run, const client::RunOptions& options, bool as_json) {
  if (as_json) return write_stored_run(run, options, true);
  client::Connection connection(options.remote);
  client::present(connection, checked_run(connection, run, options.reports), client::Follow::stored, options);
  return ExitCode::passed;
}

ExitCode watch_run(const std::string& run, const client::RunOptions& options) {
  client::Connection connection(options.remote);
  const std::string number = checked_run(connection, run, options.reports);
  client::clear_reports(options.reports);
  return client::present(connection, number, client::Follow::watch, options);
}

ExitCode export_run(const std::string& run, const client::RunOptions& options) {
  return write_stored_run(run, options, options.reports.empty() && options.artifacts.empty());
}

ExitCode index_runs() {
  const client::Connection connection = client::Connection::local();  // Makes the store, or upgrades it.
  const std::size_t runs = Indexer({platform::muster_home() / "local"}).catch_up();
  print_line(fmt::format("Indexed {}.", counted(runs, "run")));
  return ExitCode::passed;
}

ExitCode cancel_run(const std::string& run, bool remote) {
  client::Connection connection(remote);
  const json record =
      json::parse(connection.call("POST", fmt::format("runs/{}/cancel", percent_encode(connection.resolve(run)))));
  print_line(fmt::format("Run {} {}.", record.at("id").dump(),
                         record.at("exit_code").is_null() ? "is cancelled" : "had already ended"));
  return ExitCode::passed;
}

void make_list_of_runs(Command& command) {
  auto& listing = command.own<Listing>();
  command.action = [&] { return list_runs(listing); };
  add_listing_options(command, listing);
  command.option("--label", &listing.labels, "K=V", "Only runs with this label");
}

const std::string& add_run_argument(Command& command) {
  std::string& run = command.own<std::string>() = "last";
  command.option("run", &run, "RUN", "A run's number, or \"last\" (the default) for your own latest");
  return run;
}

void add_runs_show(Command& runs) {
  Command& command = runs.add_command("show", "Show a run's result");
  auto& options = command.own<client::RunOptions>();
  auto& as_json = command.own<bool>();
  const std::string& run = add_run_argument(command);
  command.action = [&] { return show_run(run, options, as_json); };
  add_json_option(command, as_json);
  add_remote_option(command, options.remote);
  add_output_options(command, options);
}

void add_runs_watch(Command& runs) {
  Command& command = runs.add_command("watch", "Follow a run to its end");
  auto& options = command.own<client::RunOptions>();
  const std::string& run = add_run_argument(command);
  command.action = [&] { return watch_run(run, options); };
  add_remote_option(command, options.remote);
  add_output_options(command, options);
}

void add_runs_export(Command& runs) {
  Command& command = runs.add_command("export", "Write a run's reports and artifacts");
  auto& options = command.own<client::RunOptions>();
  const std::string& run = add_run_argument(command);
  command.action = [&] { return export_run(run, options); };
  command.option("files", &options.reports, "FILE...",
                 "Reports to write: .json, .xml (JUnit), .html, .trx (tests) or .csv (load)");
  add_remote_option(command, options.remote);
  command.option("--artifacts", &options.artifacts, "DIR", "Where to save the tests' files");
  command.footer = "With no FILE and no --artifacts, it prints the JSON report.";
  command.removed_options["--report"] = "name the files after the run, as in `muster runs export last junit.xml`";
}

void add_runs_cancel(Command& runs) {
  Command& command = runs.add_command("cancel", "Stop a run");
  auto& run = command.own<std::string>();
  auto& remote = command.own<bool>();
  command.action = [&] { return cancel_run(run, remote); };
  command.option("run", &run, "RUN", "A run's number, or \"last\"").required();
  add_remote_option(command, remote);
}

void add_runs_rerun(Command& runs) {
  Command& command = runs.add_command("rerun", "Run a run's plan again");
  auto& options = command.own<client::RunOptions>();
  auto& failed_only = command.own<bool>();
  const std::string& run = add_run_argument(command);
  command.action = [&] { return client::rerun(run, options, failed_only); };
  command.flag("--failed", failed_only, "Only what failed or did not run");
  add_place_options(command, options);
  add_secret_option(command, options);
  add_output_options(command, options);
}

void add_runs_replay(Command& runs) {
  Command& command = runs.add_command("replay", "Run a test after those that ran before it in its process");
  auto& options = command.own<client::RunOptions>();
  auto& test = command.own<std::string>();
  auto& asked = command.own<client::ReplayOptions>();
  const std::string& run = add_run_argument(command);
  command.action = [&] { return client::replay(run, test, options, asked); };
  command.option("test", &test, "TEST", "The test's name").required();
  command.option("--after", &asked.after, "TEST", "Run it after this test of its suite instead");
  command.option("--beside", &asked.beside, "TEST", "Run it at the same time as this test instead");
  command.flag("--alone", asked.alone, "Run it by itself instead").excludes({"--after", "--beside"});
  command.option("--agent", &asked.agent, "NAME", "Run it on this agent");
  add_place_options(command, options);
  add_secret_option(command, options);
  add_output_options(command, options);
}

void add_runs_why(Command& runs) {
  Command& command = runs.add_command("why", "Find out by experiment what a test's failure depends on");
  auto& options = command.own<client::RunOptions>();
  auto& test = command.own<std::string>();
  const std::string& run = add_run_argument(command);
  command.action = [&] { return client::why(run, test, options); };
  command.option("test", &test, "TEST", "The name of a failed or flaky test").required();
  add_place_options(command, options);
  add_secret_option(command, options);
}

}  // namespace

void add_runs_command(Command& muster) {
  Command& runs = muster.add_command("runs", "Past and live runs");
  make_list_of_runs(runs);
  make_list_of_runs(runs.add_command("list", "List the latest runs"));
  add_runs_show(runs);
  add_runs_watch(runs);
  add_runs_export(runs);
  add_runs_cancel(runs);
  add_runs_rerun(runs);
  add_runs_replay(runs);
  add_runs_why(runs);
  runs.add_command("index", "Finish the SQL tables of local runs' results").action = index_runs;
}

}  // namespace muster::cli
