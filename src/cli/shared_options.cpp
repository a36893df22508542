#include "cli/shared_options.h"

#include "cli/dotnet_test_options.h"
#include "controller/hub/agent_record.h"

namespace muster::cli {

void add_remote_option(Command& command, bool& remote) {
  command.flag("--remote", remote, "Use the controller of `muster login` or MUSTER_TOKEN");
}

void add_json_option(Command& command, bool& json) { command.flag("--json", json, "Print JSON"); }

void add_label_option(Command& command, client::RunOptions& options) {
  command.option("--label", &options.labels, "K=V", "Label the run; commit and branch are filled in");
}

void add_secret_option(Command& command, client::RunOptions& options) {
  command.option("--secret", &options.secrets, "NAME", "Hand a variable on, and neither store nor show its value");
}

void add_limit_option(Command& command, std::uint32_t& limit) {
  command.option("-n,--limit", &limit, "N", "How many (20)");
}

void add_place_options(Command& command, client::RunOptions& options) {
  add_remote_option(command, options.remote);
  command.option("-j,--jobs", &options.jobs, "N", "Slots on this machine (one for each core)").between(1, most_slots);
  command.option("--attr", &options.attributes, "K=V", "An attribute of this machine, for a local run");
}

void add_output_options(Command& command, client::RunOptions& options) {
  command.option("--report", &options.reports, "FILE", "Write a report: .json, .xml (JUnit), .trx or .html");
  command.option("--artifacts", &options.artifacts, "DIR", "Where the tests' files go (muster-results/)");
  command.flag("-q,--quiet", options.quiet, "Print no line for a test that passes");
  command.flag("-v,--verbose", options.verbose, "Print every test with all its output");
}

void add_plan_options(Command& command, client::PlanOptions& plan, client::RunOptions& options) {
  command.after_dashes = &plan.arguments;
  command.footer = "Arguments after -- go to the test framework.";
  command.option("targets", &plan.targets, "TARGET...", "Test programs, assemblies, projects, folders or a plan file");
  command.start_group("Choosing tests");
  command.option("--filter", &plan.filter, "EXPR", "Select tests, as in \"Name~Login&TestCategory!=Slow\"");
  command.flag("--changed", plan.changed, "Only what a change can affect; other tests keep their last result");
  command.flag("--all", plan.unchanged_too, "Reuse nothing, although the plan has changed = true")
      .excludes({"--changed"});
  command.option("--records", &plan.records, "DIR",
                 "Keep what --changed compares in this folder, for a CI service's cache");
  command.option("-s,--settings", &plan.settings, "FILE",
                 "A .runsettings, .testsettings, .playlist or .orderedtest file");
  command.flag("--no-build", plan.no_build, "Do not build projects first");
  command.option("--matrix", &plan.matrix, "K=V1,V2", "Run each test once for each value, on a matching agent");
  command.option("--env-only", &plan.environment_only, "KEY", "A matrix key that asks nothing of the agent");
  command.option("--configuration", &plan.configurations, "NAME",
                 "Use only this configuration of the plan; without a plan file, the same as -c");
  command.start_group("Choosing machines");
  add_place_options(command, options);
  command.option("--require", &plan.require, "EXPR", "What an agent must have, as in os=linux or memory_gb>=8");
  command.option("--wait", &plan.wait, "DURATION", "How long to wait for a matching agent to appear");
  command.option("--files", &plan.files, "GLOB", "Ship these files too");
  command.option("--project", &plan.project, "NAME",
                 "The project that owns the run and its history, or a .NET project file to run");
  command.start_group("Slices and shards");
  command.option("--slice", &plan.slice, "MODE", "auto, count, time, assembly or bucket");
  command.option("--slice-size", &plan.slice_size, "N", "Tests in a slice, for count and bucket").positive();
  command.option("--slice-time", &plan.slice_time, "DURATION", "Time in a slice, for time");
  command.option("--shard", &plan.shard, "I/N", "Take one part of N; \"auto\" asks the CI service");
  command.option("--timings", &plan.timings, "FILE", "Balance by the durations in this JSON, TRX or JUnit report");
  add_dotnet_build_options(command, plan);
  command.start_group("Running");
  command.option("--isolate", &plan.isolate, "UNIT",
                 "A process for each test or class; with source, CTest's tests share one");
  command.flag("--spread", plan.spread, "Divide each .NET assembly among a machine's slots");
  command.option("--timeout", &plan.timeout, "DURATION", "The limit for each test (30m); 0 for none");
  command.option("-e,--env,--environment", &plan.variables, "K[=V]", "Hand a variable on to the tests, or set one");
  add_secret_option(command, options);
}

void add_agent_options(Command& command, AgentOptions& agent) {
  command.option("--join", &agent.join_token, "TOKEN", "An agent token, for the first start; or set MUSTER_TOKEN");
  command.option("--name", &agent.name, "NAME", "Its name in the lab (this machine's)");
  command.option("--slots", &agent.slots, "N", "Tests at once (one for each core)").between(1, most_slots);
  command.option("--weight", &agent.weight, "W", "Its share of fixed slices (100)").between(1, most_weight);
  command.option("--attr", &agent.attributes, "K=V", "An attribute that runs can require");
  command.option("--display", &agent.display, "KIND", "desktop for this log-on's, xvfb for one to each slot, or none")
      .one_of({"desktop", "xvfb", "none"});
  command.option("--cache-size", &agent.cache_size, "SIZE", "The most that it keeps between runs (20GiB)");
}

}  // namespace muster::cli
