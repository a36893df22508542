#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/version.h"
#include "cli/commands.h"
#include "cli/importing.h"
#include "cli/init.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/service.h"
#include "cli/synopsis.h"
#include "cli/upkeep_commands.h"
#include "load/engine/worker.h"
#include "platform/mishaps.h"

namespace muster::cli {
namespace {

std::vector<Synopsis> synopses_of(const CLI::App& app, const std::string& path) {
  std::vector<Synopsis> all{{path, app.get_description()}};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty() || option == app.get_help_ptr()) continue;
    Synopsis::Option& added = all.front().options.emplace_back();
    for (const std::string& name : option->get_snames()) added.spellings.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) added.spellings.push_back("--" + name);
    added.value = option->get_option_text();
    added.about = option->get_description();
  }
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    if (command->get_group().empty()) continue;
    all.front().subcommands[command->get_name()] = command->get_description();
    std::ranges::move(synopses_of(*command, fmt::format("{} {}", path, command->get_name())), std::back_inserter(all));
  }
  return all;
}

class CommandLine {
 public:
  explicit CommandLine(Strings arguments) : arguments_(std::move(arguments)) {
    app_.set_version_flag("--version", "muster " + version());
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    add_run();
    add_load();
    add_runs();
    add_ui();
    add_servers();
    add_tokens();
    add_agents();
    add_pools();
    add_services();
    add_import();
    add_doctor();
    add_manuals();
  }

  ExitCode run() {
    const auto dashes = std::ranges::find(arguments_, "--");
    if (dashes != arguments_.end()) plan_.arguments.assign(dashes + 1, arguments_.end());
    try {
      app_.parse(Strings(std::make_reverse_iterator(dashes), arguments_.rend() - 1));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return ExitCode::passed;
    } catch (const CLI::ExtrasError&) {
      refuse_extra(app_.remaining(true).front());
    } catch (const CLI::ParseError& error) {
      throw InputError(error.what(), fmt::format("see `{} --help`", chosen_name()));
    }
    refuse_unused_arguments();
    const auto action = actions_.find(&chosen());
    if (action != actions_.end()) return action->second();
    print_error_text(chosen().help());
    return ExitCode::bad_input;
  }

 private:
  using Action = std::function<ExitCode()>;

  CLI::App& chosen() {
    CLI::App* command = &app_;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    return *command;
  }

  std::string chosen_name() {
    std::string name;
    for (CLI::App* command = &chosen(); command != nullptr; command = command->get_parent()) {
      name.insert(0, command->get_name() + " ");
    }
    return std::string(trim(name));
  }

  /// What the parser accepts, and the chosen command would never look at.
  void refuse_unused_arguments() {
    if (!plan_.arguments.empty() && chosen().get_option_no_throw("targets") == nullptr) {
      throw InputError(fmt::format("`{}` takes no arguments after --", chosen_name()), "leave them out");
    }
    for (const CLI::App* parent = chosen().get_parent(); parent != nullptr; parent = parent->get_parent()) {
      for (const CLI::Option* given : parent->parse_order()) {
        const std::string name = "--" + given->get_single_name();
        if (chosen().get_option_no_throw(name) != nullptr || name == "--remote") continue;
        throw InputError(fmt::format("`{}` does not take {}", chosen_name(), name), "leave it out");
      }
    }
  }

  [[noreturn]] void refuse_extra(const std::string& word) {
    Strings known;
    const bool is_option = word.starts_with('-');
    for (const CLI::Option* option : chosen().get_options()) {
      if (is_option && !option->get_lnames().empty()) known.push_back("--" + option->get_lnames().front());
    }
    for (const CLI::App* command : chosen().get_subcommands(nullptr)) {
      if (!is_option) known.push_back(command->get_name());
    }
    // A stray word may well be a token.
    const std::string shown = word.substr(0, word.find_first_of(":="));
    throw InputError(fmt::format("`{}` does not know \"{}\"", chosen_name(), shown), suggestion(shown, known));
  }

  CLI::App& command(CLI::App& parent, const std::string& name, const std::string& about, Action action = {}) {
    CLI::App* added = parent.add_subcommand(name, about);
    if (action) actions_[added] = std::move(action);
    return *added;
  }

  template <class Value>
  static CLI::Option* option(CLI::App& app, const std::string& name, Value& value, const std::string& kind,
                             const std::string& about) {
    CLI::Option* added = app.add_option(name, value, about)->option_text(kind);
    // One value each time, so that a target may follow.
    if (std::is_same_v<Value, Strings> && name.starts_with('-')) added->allow_extra_args(false);
    return added;
  }

  void add_remote(CLI::App& app) {
    app.add_flag("--remote", run_.remote, "Use the controller of `muster login` or MUSTER_TOKEN");
  }
  void add_json(CLI::App& app) { app.add_flag("--json", listing_.json, "Print JSON"); }

  void add_labels(CLI::App& app) {
    option(app, "--label", run_.labels, "K=V", "Label the run; commit and branch are filled in");
  }

  void add_selection(CLI::App& app) {
    option(app, "targets", plan_.targets, "TARGET...", "Test programs, assemblies, projects, folders or a plan file");
    option(app, "--filter", plan_.filter, "EXPR", "Select tests, as in \"Name~Login&TestCategory!=Slow\"");
    option(app, "--require", plan_.require, "EXPR", "What an agent must have, as in os=linux or memory_gb>=8");
    option(app, "--matrix", plan_.matrix, "K=V1,V2", "Run each test once for each value, on a matching agent");
    option(app, "--env-only", plan_.environment_only, "KEY", "A matrix key that asks nothing of the agent");
    option(app, "--configuration", plan_.configurations, "NAME", "Use only this configuration of the plan");
    option(app, "--files", plan_.files, "GLOB", "Ship these files too");
    option(app, "--slice", plan_.slice, "MODE", "auto, count, time, assembly or bucket");
    option(app, "--slice-size", plan_.slice_size, "N", "Tests in a slice, for count and bucket")
        ->check(CLI::PositiveNumber);
    option(app, "--slice-time", plan_.slice_time, "DURATION", "Time in a slice, for time");
    option(app, "--shard", plan_.shard, "I/N", "Take one part of N; \"auto\" asks the CI service");
    option(app, "--timings", plan_.timings, "FILE", "Balance by the durations in this JSON, TRX or JUnit report");
    option(app, "--isolate", plan_.isolate, "UNIT", "A process for each test or class; source lets them share");
    option(app, "--timeout", plan_.timeout, "DURATION", "The limit for each test (30m); 0 for none");
    option(app, "--wait", plan_.wait, "DURATION", "How long to wait for a matching agent to appear");
    option(app, "--project", plan_.project, "NAME", "The project that owns the run and its history");
    option(app, "--settings", plan_.settings, "FILE", "A .runsettings, .testsettings, .playlist or .orderedtest file");
    app.add_flag("--no-build", plan_.no_build, "Do not build projects first");
    app.footer("Arguments after -- go to the test framework.");
  }

  void add_place(CLI::App& app) {
    add_remote(app);
    option(app, "-j,--jobs", run_.jobs, "N", "Slots on this machine (one for each core)")
        ->check(CLI::Range(1U, most_slots));
    option(app, "--attr", run_.attributes, "K=V", "An attribute of this machine, for a local run");
  }

  void add_output(CLI::App& app) {
    option(app, "--report", run_.reports, "FILE", "Write a report: .json, .xml (JUnit), .trx or .html");
    option(app, "--artifacts", run_.artifacts, "DIR", "Where the tests' files go (muster-results/)");
    app.add_flag("-q,--quiet", run_.quiet, "Print no line for a test that passes");
    app.add_flag("-v,--verbose", run_.verbose, "Print every test with all its output");
  }

  void add_run() {
    CLI::App& run =
        command(app_, "run", "Run tests here, or on a controller's agents", [this] { return run_tests(plan_, run_); });
    add_place(run);
    add_selection(run);
    run.add_flag("--detach", run_.detach, "Print the number of the remote run, and leave it running");
    run.add_flag("--fail-fast", plan_.fail_fast, "Stop at the first failure");
    option(run, "--retries", plan_.retries, "N", "Try a failed test up to N more times");
    option(run, "--retry-budget", plan_.retry_budget, "N", "The most retries in the whole run")
        ->check(CLI::PositiveNumber);
    run.add_flag("--fail-on-flaky", plan_.fail_on_flaky, "Fail the run if a test passes only on a retry");
    option(run, "--quarantine", plan_.quarantine, "EXPR", "Run these tests, but let their failures pass");
    option(run, "--repeat", plan_.repeat, "N", "Run each test N times");
    option(run, "--min-tests", plan_.minimum_tests, "N", "Fail if fewer tests run");
    option(run, "--priority", plan_.priority, "N", "Higher goes first in a shared lab (0)");
    run.add_flag("--every-agent", plan_.every_agent, "Run each test on every matching agent");
    option(run, "--collect", plan_.collect, "KIND[:K=V,...]",
           "system-info, counters, system-log, log, stacks, screenshot, video or coverage");
    run.add_flag("--xvfb", plan_.xvfb, "Give each slot an X display of its own");
    run.add_flag("--dry-run", plan_.dry_run, "Show the slices and the predicted time, and run nothing");
    add_labels(run);
    add_output(run);

    CLI::App& list =
        command(app_, "list", "Print the selected tests", [this] { return list_tests(plan_, run_, listing_.json); });
    add_place(list);
    add_selection(list);
    add_json(list);

    command(app_, "init", "Write a commented muster.toml for this project", write_plan_file);

    CLI::App& merge = command(app_, "merge", "Join the JSON reports of a sharded run",
                              [this] { return merge_reports(plan_.targets, run_.reports); });
    option(merge, "reports", plan_.targets, "FILE...", "One from each shard")->required();
    option(merge, "--report", run_.reports, "FILE", "Write the joined report: .json, .xml (JUnit), .trx or .html");
  }

  void add_load() {
    CLI::App& app = command(app_, "load", "Run a load test here, or on a controller's agents",
                            [this] { return run_load(load_, run_); });
    load::Overrides& given = load_.overrides;
    option(app, "file", load_.file, "FILE", "A TOML scenario, a .loadtest or a .webtest")->required();
    add_place(app);
    option(app, "--users", given.users, "N", "A constant number of users; with a rate, the most")
        ->check(CLI::Range(1, load::most_users));
    option(app, "--rate", given.rate, "N", "Iterations to start each second")->check(CLI::Range(1e-6, 1e9));
    option(app, "--duration", given.duration, "DURATION", "How long to measure");
    option(app, "--iterations", given.iterations, "N", "Stop after this many in each scenario")
        ->check(CLI::PositiveNumber);
    option(app, "--warm-up", given.warm_up, "DURATION", "Load that comes first and is not measured");
    app.add_flag("--no-think", given.no_think, "Leave out think times");
    option(app, "--threshold", given.thresholds, "EXPR", "What must hold, as in \"p95 < 200ms\"");
    option(app, "--param", given.parameters, "NAME=VALUE", "The value of {{NAME}}");
    option(app, "--map-host", given.hosts, "FROM=TO", "Connect elsewhere, as in shop.example=127.0.0.1:8080");
    option(app, "--http", given.http, "VERSION", "1.1, 2, or auto for what a TLS server prefers (1.1)");
    option(app, "--ca-file", given.ca_file, "FILE", "Trust these certificates instead of the system's");
    app.add_flag("--insecure", given.insecure, "Do not verify certificates");
    option(app, "--require", given.require, "EXPR", "What an agent must have to generate load");
    option(app, "--agents", given.agents, "N", "How many agents generate load (all that match)")
        ->check(CLI::PositiveNumber);
    option(app, "--wait", load_.wait, "DURATION", "How long to wait for matching agents to appear");
    option(app, "--project", load_.project, "NAME", "The project that owns the run");
    add_labels(app);
    option(app, "--run-settings", given.run_settings, "NAME", "Which run configuration of a .loadtest to use");
    app.add_flag("--skip-custom", given.skip_custom, "Run without custom .NET rules and plug-ins");
    app.add_flag("--no-build", load_.no_build, "Do not build test projects first");
    app.add_flag("--once", load_.once, "Try it: one user, one pass, a line for each request");
    option(app, "--compare", load_.compare, "RUN", "Compare with a run's number, \"last\", or a JSON report");
    option(app, "--report", run_.reports, "FILE", "Write a report: .json, .xml (JUnit) or .html");
    app.add_flag("-q,--quiet", run_.quiet, "Print only the result");

    CLI::App& worker = command(app_, "load-worker", "What an agent starts to generate load", [this] {
      load::serve_as_worker(load_.file);
      return ExitCode::passed;
    });
    option(*worker.group(""), "folder", load_.file, "DIR", "Where its job is")->required();
  }

  CLI::App& add_listing(CLI::App& app) {
    add_remote(app);
    add_json(app);
    option(app, "--project", listing_.project, "NAME", "Only this project");
    option(app, "-n,--limit", listing_.limit, "N", "How many (20)");
    return app;
  }

  CLI::App& run_command(CLI::App& runs, const std::string& name, const std::string& about, Action action) {
    CLI::App& added = command(runs, name, about, std::move(action));
    option(added, "run", run_id_, "RUN", "A run's number, or \"last\" (the default) for your own latest");
    return added;
  }

  void add_runs() {
    const auto list = [this] { return list_runs(run_.remote, listing_); };
    CLI::App& runs = add_listing(command(app_, "runs", "Past and live runs", list));
    for (CLI::App* added : {&runs, &add_listing(command(runs, "list", "List the latest runs", list))})
      option(*added, "--label", listing_.labels, "K=V", "Only runs with this label");
    CLI::App& show =
        run_command(runs, "show", "Show a run's result", [this] { return show_run(run_id_, run_, listing_.json); });
    add_json(show);
    CLI::App& watch =
        run_command(runs, "watch", "Follow a run to its end", [this] { return watch_run(run_id_, run_); });
    CLI::App& save = run_command(runs, "export", "Write a run's reports and artifacts", [this] {
      run_.reports.insert(run_.reports.end(), plan_.targets.begin(), plan_.targets.end());
      return export_run(run_id_, run_);
    });
    option(save, "files", plan_.targets, "FILE...", "As --report");
    CLI::App& cancel = run_command(runs, "cancel", "Stop a run", [this] { return cancel_run(run_id_, run_.remote); });
    cancel.get_option("run")->required()->description("A run's number, or \"last\"");
    for (CLI::App* added : {&show, &watch, &save, &cancel}) add_remote(*added);
    CLI::App& again =
        run_command(runs, "rerun", "Run a run's plan again", [this] { return rerun(run_id_, run_, narrowed_); });
    again.add_flag("--failed", narrowed_, "Only what failed or did not run");
    CLI::App& order = run_command(runs, "replay", "Run a test after those that ran before it in its process",
                                  [this] { return replay(run_id_, name_, run_, narrowed_); });
    option(order, "test", name_, "TEST", "The test's name")->required();
    order.add_flag("--alone", narrowed_, "Run it by itself instead");
    for (CLI::App* added : {&again, &order}) add_place(*added);
    for (CLI::App* added : {&show, &watch, &save, &again, &order}) add_output(*added);
    command(runs, "index", "Finish the SQL tables of local runs' results", [this] { return index_runs(run_.remote); });

    CLI::App& tests = command(app_, "tests", "What history says of tests");
    add_listing(command(tests, "flaky", "Those that most often pass only on a retry",
                        [this] { return rank_tests("flaky", run_.remote, listing_); }));
    add_listing(command(tests, "slow", "The slowest", [this] { return rank_tests("slow", run_.remote, listing_); }));
  }

  void add_ui() {
    CLI::App& ui = command(app_, "ui", "Open the dashboard", [this] { return open_dashboard(ui_); });
    CLI::Option* local = ui.add_flag("--local", ui_.local, "Show this machine's runs, even when logged in");
    ui.add_flag("--remote", ui_.remote, "Show the controller's; the default when logged in")->excludes(local);
    ui.add_flag("--no-open", ui_.no_open, "Only print the link");
    option(ui, "--port", ui_.port, "PORT", "The loopback port (any free one)");
  }

  void add_servers() {
    CLI::App& controller = command(app_, "controller", "Share agents among a team's runs", [this] {
      return serve_controller(data_folder_, listen_, token_.address, database_);
    });
    option(controller, "--data", data_folder_, "DIR", "Its store, certificates and files");
    option(controller, "--listen", listen_, "HOST:PORT", "Where to listen (0.0.0.0:6901)");
    option(controller, "--advertise", token_.address, "HOST:PORT",
           "The address that tokens carry (this machine's name)");
    option(controller, "--database", database_, "URL", "Store in postgresql://...; or set MUSTER_DATABASE");
    CLI::App& copy = command(controller, "copy", "Copy its SQLite store to PostgreSQL, while it is stopped",
                             [this] { return copy_controller_store(data_folder_, database_); });
    option(copy, "--data", data_folder_, "DIR", "The controller's data folder");
    option(copy, "--database", database_, "URL", "An empty database; or set MUSTER_DATABASE");
    CLI::App& backup = command(controller, "backup", "Copy its data to a new folder, even while it runs",
                               [this] { return back_up_controller(data_folder_, name_); });
    option(backup, "destination", name_, "DIR", "A new folder, from which a controller can start")->required();
    option(backup, "--data", data_folder_, "DIR", "The controller's data folder");

    CLI::App& agent = command(app_, "agent", "Run tests for a controller", [this] {
      agent_.data_folder = data_folder_;
      return serve_agent(agent_, arguments_);
    });
    option(agent, "--data", data_folder_, "DIR", "Its identity, caches and workspaces");
    agent.add_flag("--rejoin", agent_.rejoin, "Enrol afresh, as when moving to another controller");
    add_agent_options(agent);
    option(agent, "--pool", agent_.pool, "NAME", "Be a single-use agent of that pool, which leaves when idle")
        ->excludes("--name", "--slots", "--rejoin");
  }

  void add_agent_options(CLI::App& agent) {
    option(agent, "--join", agent_.join_token, "TOKEN", "An agent token, for the first start; or set MUSTER_TOKEN");
    option(agent, "--name", agent_.name, "NAME", "Its name in the lab (this machine's)");
    option(agent, "--slots", agent_.slots, "N", "Tests at once (one for each core)")->check(CLI::Range(1U, most_slots));
    option(agent, "--weight", agent_.weight, "W", "Its share of fixed slices (100)")
        ->check(CLI::Range(1U, most_weight));
    option(agent, "--attr", agent_.attributes, "K=V", "An attribute that runs can require");
    option(agent, "--display", agent_.display, "KIND", "desktop for this log-on's, xvfb for one to each slot, or none")
        ->check(CLI::IsMember({"desktop", "xvfb", "none"}));
    option(agent, "--cache-size", agent_.cache_size, "SIZE", "The most that it keeps between runs (20GiB)");
  }

  void add_services() {
    CLI::App& service = command(app_, "service", "Start an agent or a controller with the machine");
    CLI::App& install =
        command(service, "install", "Install and start it", [this] { return install_service(service_, agent_); });
    command(service, "uninstall", "Stop and remove it, keeping its data",
            [this] { return uninstall_service(service_); });
    command(service, "status", "Say whether it is installed and running", [this] { return show_service(service_); });
    for (CLI::App* added : service.get_subcommands(nullptr)) {
      option(*added, "part", service_.part, "PART", "agent or controller")
          ->required()
          ->check(CLI::IsMember({"agent", "controller"}));
      added->add_flag("--interactive", service_.interactive, "An agent on your desktop, started at log-on");
      option(*added, "--root", service_.root, "DIR", "Work on the system below this folder, and start nothing");
    }
    option(install, "--account", service_.account, "NAME", "Whom it runs as (muster-agent or muster-controller)");
    add_agent_options(install);
    option(install, "--listen", service_.listen, "HOST:PORT", "Where the controller listens");
    option(install, "--advertise", service_.advertise, "HOST:PORT", "The address that its tokens carry");
    option(install, "--database", service_.database, "URL", "The controller's PostgreSQL; or set MUSTER_DATABASE");
  }

  void add_import() {
    CLI::App& added =
        command(app_, "import", "Write Visual Studio's files as Muster's", [this] { return import_files(import_); });
    added.add_flag("--skip-custom", import_.skip_custom, "Leave out a web test's custom .NET rules and plug-ins");
    option(added, "files", import_.files, "FILE...",
           ".testsettings, .runsettings, .playlist, .orderedtest, .webtest or .loadtest")
        ->required();
    option(added, "-o,--output", import_.output, "FILE", "Where to write (muster.toml); - prints it");
    added.add_flag("--force", import_.force, "Replace the file if it exists");
  }

  void add_doctor() {
    CLI::App& doctor = command(app_, "doctor", "Find out why a controller cannot be reached",
                               [this] { return diagnose(name_, data_folder_); });
    CLI::Option* token =
        option(doctor, "token", name_, "TOKEN", "The token to try (MUSTER_TOKEN, or that of `muster login`)");
    option(doctor, "--data", data_folder_, "DIR", "Try the credential of the agent in this folder")->excludes(token);
  }

  void add_manuals() {
    CLI::App& completions = command(app_, "completions", "Print a shell's completion script", [this] {
      print_line(trim(completion_script(synopses_of(app_, "muster"), name_)));
      return ExitCode::passed;
    });
    option(completions, "shell", name_, "SHELL", "bash, zsh or fish")
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
    command(app_, "man-page", "Print the man page", [this] {
      print_line(trim(man_page(synopses_of(app_, "muster"))));
      return ExitCode::passed;
    }).group("");
  }

  void add_tokens() {
    CLI::App& token = command(app_, "token", "Manage a controller's tokens");
    CLI::App& create = command(token, "create", "Print a new token", [this] { return create_token(token_); });
    option(create, "--role", token_.role, "ROLE", "agent, user, viewer or admin")->required();
    option(create, "--name", token_.name, "NAME", "Whom it is for");
    option(create, "--project", token_.project, "NAME", "Limit it to one project");
    option(create, "--address", token_.address, "HOST:PORT", "How its holder reaches the controller");
    CLI::App& list = command(token, "list", "List the tokens", [this] { return list_tokens(token_, listing_.json); });
    add_json(list);
    CLI::App& revoke = command(token, "revoke", "Revoke a token", [this] { return revoke_token(token_); });
    option(revoke, "token", token_.name, "TOKEN", "Its id, its name or the token itself")->required();
    CLI::App& audit = command(app_, "audit", "Show a controller's log of administrative actions",
                              [this] { return list_actions(token_, listing_); });
    add_json(audit);
    option(audit, "-n,--limit", listing_.limit, "N", "How many (20)");
    for (CLI::App* added : {&create, &list, &revoke, &audit}) {
      CLI::Option* data = option(*added, "--data", token_.data_folder, "DIR", "The controller's data folder");
      added->add_flag("--remote", token_.remote, "Ask the controller, as an administrator")->excludes(data);
    }
    CLI::App& login = command(app_, "login", "Remember a controller", [this] { return log_in(name_); });
    option(login, "token", name_, "TOKEN", "A user, viewer or admin token; - reads it from standard input")->required();
    command(app_, "logout", "Forget the controller", log_out);
  }

  CLI::App& agent_command(CLI::App& agents, const std::string& name, const std::string& about, Action action) {
    CLI::App& added = command(agents, name, about, std::move(action));
    option(added, "agent", name_, "NAME", "The agent's name")->required();
    return added;
  }

  void add_agents() {
    const auto list = [this] { return list_agents(listing_.json); };
    CLI::App& agents = command(app_, "agents", "Manage a controller's agents", list);
    add_json(agents);
    add_json(command(agents, "list", "List the agents", list));
    add_json(agent_command(agents, "show", "Show an agent", [this] { return show_agent(name_, listing_.json); }));
    CLI::App& set =
        agent_command(agents, "set", "Change an agent at once", [this] { return change_agent(name_, change_); });
    option(set, "attributes,--attr", change_.set, "K=V...", "Set attributes, replacing the values of their names");
    option(set, "--add", change_.add, "K=V", "Add a value to an attribute");
    option(set, "--unset", change_.remove, "K[=V]", "Remove an attribute, or one of its values");
    option(set, "--weight", change_.weight, "W", "Its share of fixed slices");
    option(set, "--slots", change_.slots, "N", "Tests at once");
    agent_command(agents, "offline", "Give it no more work", [this] { return change_agent(name_, {.offline = true}); });
    agent_command(agents, "online", "Give it work again", [this] { return change_agent(name_, {.offline = false}); });
    agent_command(agents, "restart", "Restart it once its work is done", [this] { return restart_agent(name_); });
    agent_command(agents, "remove", "Remove one that is offline or disconnected",
                  [this] { return remove_agent(name_); });
    // Agents are always a controller's, but --remote is a habit worth allowing.
    agents.add_flag("--remote")->group("");
    for (CLI::App* added : agents.get_subcommands(nullptr)) added->add_flag("--remote")->group("");
  }

  void add_pools() {
    const auto list = [this] { return list_pools(listing_.json); };
    CLI::App& pools = command(app_, "pools", "Show a controller's pools of cloud agents", list);
    for (CLI::App* added : {&pools, &command(pools, "list", "List the pools", list)}) {
      add_json(*added);
      added->add_flag("--remote")->group("");
    }
  }

  Strings arguments_;
  CLI::App app_{"Muster runs your tests on all your cores and machines, and accounts for every one.", "muster"};
  std::map<const CLI::App*, Action> actions_;
  PlanOptions plan_;
  RunOptions run_;
  LoadOptions load_;
  Listing listing_;
  UiOptions ui_;
  TokenOptions token_;
  AgentOptions agent_;
  AgentChange change_;
  ServiceOptions service_;
  ImportOptions import_;
  std::string run_id_ = "last";
  std::string name_;
  std::string data_folder_;
  std::string listen_;
  std::string database_;
  bool narrowed_ = false;
};

}  // namespace

ExitCode run_command_line(const Strings& arguments) {
  try {
    return CommandLine(arguments).run();
  } catch (const Error& error) {
    print_error(error.what(), error.hint());
    return error.code();
  } catch (const std::exception& error) {
    print_error(error.what(), platform::is_shortage(error) ? "Muster ran out of memory, processes or open files" : "");
    return ExitCode::incomplete;
  }
}

}  // namespace muster::cli
