#pragma once

// The structs here are sent and stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "model/test_case.h"

namespace muster {

namespace load {
struct LoadPlan;
}

/// Which tests may share a process. `native` follows the framework's own runner.
enum class Isolation : std::uint8_t { native, test, group, source };

enum class Slicing : std::uint8_t { automatic, count, time, assembly, bucket };

enum class Purpose : std::uint8_t { run, list, dry_run };

/// Whether a pass stands while its inputs are the same. An `audit` runs the test anyway, to check that.
enum class Reuse : std::uint8_t { off, on, audit };

/// One cell of a matrix.
struct Configuration {
  StringMap values;
  Strings require;  ///< What an agent needs to serve it.
};

/// One source of tests. Paths are absolute and the client's own; an agent maps them into its workspace.
struct Suite {
  std::string name;  ///< The `source` of reports and of history.
  std::string runner;
  std::string target;
  std::string directory;  ///< Where its tests run.
  Strings arguments;
  StringMap environment;
  StringMap options;  ///< Particular to the runner.
  Strings files;      ///< Patterns of further files to ship.
  bool preinstalled = false;
  Strings require;
  std::vector<Configuration> configurations;
  Seconds timeout_s = 0;  ///< For each test; 0 is no limit.
  Isolation isolation = Isolation::native;
  std::vector<TestCase> tests;          ///< Filled when the plan itself lists them, so that no discovery is needed.
  Strings library_folders;              ///< Where its shipped shared libraries are.
  StringMap parameters;                 ///< What .NET tests find in their TestContext.
  Strings order;                        ///< When not empty, just these tests run, as one unit in this order.
  bool continue_after_failure = false;  ///< For `order`.
  std::string found_in;          ///< The folder that was searched to find it. Some suite from there must have tests.
  bool expects_tests = false;    ///< This one must too, although it was only found.
  bool keeps_order = false;      ///< Its hosts last from batch to batch, and run tests in the order of the listing.
  bool needs_selection = false;  ///< Its runner must know which tests `Plan::only` names.
};

/// A command by which the client built a target.
struct Build {
  std::string directory;
  Strings arguments;
};

/// Constraints for the tests that a filter selects.
struct Rule {
  std::string filter;
  Constraints constraints;
  bool quarantine = false;
};

struct NamedTest {
  std::string source;
  StringMap configuration;
  std::string name;         ///< Empty for all that the filter selects, in every configuration.
  std::uint32_t track = 0;  ///< In a replay, the tests of a track run in order, beside the other tracks.
  Seconds delay_s = 0;      ///< In a replay, how long a batch that begins with it waits.
  Strings cases = {};       ///< In a rerun, the suffixes of the cases that it must still have.

  bool is_in(const std::string& suite, const StringMap& values) const {
    return source == suite && (name.empty() || configuration == values);
  }

  bool operator==(const NamedTest&) const = default;
};

struct Timing {
  std::string name;
  Seconds duration_s = 0;
};

struct Shard {
  std::uint32_t index = 1;  ///< From 1.
  std::uint32_t count = 1;
};

struct RetryPolicy {
  std::uint32_t retries = 0;
  std::uint32_t budget = 0;  ///< Retries in the whole run; 0 chooses by the run's size.
  bool fail_on_flaky = false;
};

struct SlicePolicy {
  Slicing mode = Slicing::automatic;
  std::uint32_t size = 0;  ///< Tests in a slice, for `count` and `bucket`; 0 is the mode's default.
  Seconds time_s = 0;      ///< Time in a slice, for `time`; 0 makes one slice for each agent.
};

struct CollectorSettings {
  std::string kind;
  StringMap options;
};

/// Machines that run no tests, and only collect data while they run.
struct CollectingRole {
  std::string name;
  Strings require;
  std::vector<CollectorSettings> collectors;
};

/// Each is a command's words, or empty. Clean-up follows set-up whatever happens between.
struct Scripts {
  Strings setup;
  Strings cleanup;
  Seconds timeout_s = 0;
  Strings inputs;   ///< Patterns of files. If there are any, the set-up runs once for each content of them.
  Strings outputs;  ///< The folders that the set-up makes.
};

/// A file, or the content of a folder, that is copied to where the tests run.
struct DeploymentItem {
  std::string source;
  std::string folder;  ///< Relative to each suite's directory.
};

/// Everything that a run is to do.
struct Plan {
  std::string project;
  std::string title;
  Purpose purpose = Purpose::run;
  std::vector<Suite> suites;
  std::string filter;
  std::vector<Rule> rules;
  std::string manifest;   ///< The hash of the list of shipped files; empty when tests run in place.
  Strings shipped_roots;  ///< The client's folders whose paths an agent rewrites in arguments and variables.
  bool fail_fast = false;
  RetryPolicy retry;
  SlicePolicy slicing;
  Shard shard;
  std::vector<Timing> timings;
  std::int32_t priority = 0;
  Seconds wait_s = 0;  ///< How long to wait for a matching agent to appear.
  std::uint32_t repeat = 1;
  std::uint32_t minimum_tests = 0;
  bool every_agent = false;
  std::vector<NamedTest> only;                ///< When not empty, selects just these.
  bool replay = false;                        ///< Runs `only` in that order, and in one host if it may.
  Scripts agent_scripts;                      ///< On each agent that runs tests.
  Scripts run_scripts;                        ///< Once, on one agent.
  std::vector<CollectorSettings> collectors;  ///< On each agent that runs tests.
  std::vector<CollectingRole> roles;
  Seconds timeout_s = 0;  ///< For the whole run; 0 is no limit.
  std::string directory;  ///< The project's folder, where scripts run.
  std::vector<DeploymentItem> deployment;
  bool virtual_displays = false;         ///< Each slot gets an X display of its own.
  std::shared_ptr<load::LoadPlan> load;  ///< Makes it a load run, whose suites are those that its users call on.
  Strings features;                      ///< What a program must have to carry it out (model/plan/features.h).
  bool experiment = false;               ///< It adds nothing to history, is in no list of runs, and is soon forgotten.
  Strings required_tests;                ///< Filters, each of which some listed test must match.
  Strings secrets;                       ///< Names of variables. Their values are never part of a plan.
  std::string desk;           ///< Identifies the client's `directory`. Set if tests are to have the client's paths.
  Strings shipped_folders;    ///< Those that stand in for whatever an agent has at their paths.
  std::vector<Build> builds;  ///< A local rerun repeats them, since it tests today's files.
  Reuse reuse = Reuse::off;
  bool is_ci = false;          ///< It reuses only what its user's other CI runs have recorded.
  std::string records_folder;  ///< Takes the place of the store's records in a local run.
};

/// "browser=chrome,os=linux".
std::string describe(const StringMap& configuration);

/// These read the words of the command line and of plan files. They throw InputError.
Isolation isolation_named(const std::string& name);
Slicing slicing_named(const std::string& name);

/// For a run's tests times its repeats times its configurations. That many take about 1 GiB of a controller's memory.
inline constexpr std::size_t most_tests_in_a_run = 2'000'000;

/// Throws InputError unless a scheduler can work with `plan`.
void validate(const Plan& plan);

}  // namespace muster
