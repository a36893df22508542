#include <string>

#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "load/command/command.h"
#include "load/engine/worker.h"

namespace muster::cli {
namespace {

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
  auto& load = command.own<load::LoadOptions>();
  auto& options = command.own<client::RunOptions>();
  command.action = [&] { return run_load(load, options); };
  load::Overrides& given = load.overrides;
  command.option("file", &load.file, "FILE", "A TOML scenario, a .loadtest, a .webtest, or a URL to get").required();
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
  command.option("--client-cert", &given.client_cert, "FILE", "The certificate to show to a server that asks");
  command.option("--client-key", &given.client_key, "FILE", "Its key, if that is in another file");
  command.option("--proxy", &given.proxy, "URL", "Send the load through this HTTP proxy");
  command.flag("--insecure", given.insecure, "Do not verify certificates");
  command.start_group("Choosing machines");
  add_place_options(command, options);
  command.option("--require", &given.require, "EXPR", "What an agent must have to generate load");
  command.option("--agents", &given.agents, "N", "How many agents generate load (all that match)").positive();
  command.option("--wait", &load.wait, "DURATION", "How long to wait for matching agents to appear");
  command.option("--project", &load.project, "NAME", "The project that owns the run");
  command.start_group("Results");
  command.option("--threshold", &given.thresholds, "EXPR", "What must hold, as in \"p95 < 200ms\"");
  command.option("--abort", &given.abort, "DURATION", "End the run once a threshold has been broken for so long");
  command.option("--compare", &load.compare, "RUN",
                 "The baseline: a run's number, a JSON report, \"last\" or \"none\"");
  command.option("--report", &options.reports, "FILE", "Write a report: .json, .xml (JUnit), .html or .csv");
  command.flag("-q,--quiet", options.quiet, "Print only the result");
  add_label_option(command, options);
  add_load_worker(muster);
}

}  // namespace muster::cli
