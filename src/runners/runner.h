#pragma once

// The agent's side of a test framework. A runner lists tests and reports what a host process says of them. Time limits,
// blame for a crash and running the rest of a broken batch are the same for all frameworks, and live in the agent.

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "files/path_map.h"
#include "model/plan/plan.h"
#include "model/run/events.h"
#include "platform/process.h"
#include "runners/launcher.h"

namespace muster {

/// What the run asks of a suite, for a framework whose own choice of tests depends on that.
struct RunScope {
  std::string filter;
  Strings names;                     ///< When not empty, the run has just these.
  unsigned suites = 1;               ///< How many the run has.
  bool keeps_sources_whole = false;  ///< As `--slice assembly` asks.
  bool is_replay = false;            ///< A batch's tests must run one after another, in its order.
  bool is_shard = false;
};

/// One suite in one configuration, as this agent sees it.
struct SuiteContext {
  Suite suite;         ///< Its target, directory, arguments and environment already hold this agent's paths.
  PathMap paths;       ///< For any other path that came from the client.
  fs::path cache;      ///< A folder that outlives runs. All suites of this agent share it.
  fs::path artifacts;  ///< What is here after `Runner::close` comes back with the run.
  RunScope scope;
  fs::path partial_result;  ///< Where `Runner::close` may leave a file for `Runner::combine`. Empty in a local run.
  std::string_view left_behind;  ///< For `left_behind_file_in`.
};

/// The place where one host runs.
struct Slot {
  Launcher& launcher;
  unsigned index = 0;  ///< From 0.
  unsigned count = 1;  ///< How many the agent has.
  StringMap environment;
  fs::path scratch;            ///< This host's own folder, until the run ends.
  bool repeats_tests = false;  ///< Its host is asked for the same tests again and again, as a virtual user's is.
  bool may_fork = false;  ///< Forks share one layout of memory, so they could hide the flake that `--repeat` seeks.
};

/// What a runner may do while it works for the agent.
class Job {
 public:
  virtual ~Job() = default;

  /// Blocks until one of `handles` can be read, or for `at_most`. False means that a time limit has passed or the run
  /// was cancelled: kill the host, report what it had already said, and return.
  [[nodiscard]] virtual bool wait(platform::Handles handles, Seconds at_most) = 0;
  [[nodiscard]] bool wait(platform::Handles handles) { return wait(std::move(handles), never); }

  /// A failure that belongs to no test. It fails the run.
  virtual void fail(std::string message, std::string output) = 0;

  /// Tells the user something once, without changing the result.
  virtual void note(std::string message) = 0;
};

/// A framework's word on one test.
struct TestResult {
  Outcome outcome = Outcome::failed;
  std::optional<Seconds> duration_s;  ///< The agent's own measure is used without it.
  std::string message;
  Seconds setup_s = 0;  ///< Spent before it on set-up that its group shares.
  bool leaked = false;

  /// `outcome` covers a test's cases too, and the test is counted beside them only if it failed where they did not.
  /// This makes it count in any event, as it must if the framework counts it or it has a failure of its own.
  std::optional<Outcome> own_outcome;
  bool failed_for_cases = false;  ///< `own_outcome` is a failure only because cases failed.

  /// When the runner heard of its start and its end, if it has held the result back. In seconds since 1970.
  std::optional<std::pair<Seconds, Seconds>> heard_at;
  // As in an Attempt:
  std::int64_t reused_from = 0;
  Seconds saved_s = 0;
};

/// A framework's word on something that appears only as a listed test runs: a subtest, a row, or a test of a file.
struct CaseResult {
  std::string name;  ///< Without the listed test's name and `case_separator`. Repeats are numbered.
  Outcome outcome = Outcome::failed;
  Seconds duration_s = 0;
  std::string message;
  std::string output;
};

/// Tests to run in one host, known by their index in the batch.
class Batch : public Job {
 public:
  /// Hands over the next test. From then on it cannot be recalled, and it needs a result.
  virtual std::optional<std::size_t> take_next() = 0;

  /// For a host that must be told all its tests at its start.
  std::vector<std::size_t> take_all();

  /// Without its properties and constraints.
  virtual const TestCase& test(std::size_t index) const = 0;

  virtual Seconds time_limit_s(std::size_t /*index*/) const { return never; }

  /// How many slots the batch holds, and so how many threads the framework may use.
  virtual unsigned slots() const = 0;

  /// Starts the test's time limit, and makes it the suspect if the host dies.
  virtual void started(std::size_t index) = 0;
  virtual void printed(std::size_t index, std::string_view bytes) = 0;

  /// Sends a file back with the run. The file must last until `Host::run` returns.
  virtual void attach(std::optional<std::size_t> index, const fs::path& file) = 0;

  /// For a test whose result comes later: stops its time limit, and clears it of blame. It may be started again.
  virtual void ended(std::size_t index) = 0;

  /// Reports a case of a test that was listed with a `case_separator` and has yet to finish. Its cases are counted and
  /// shown in its place, even if it then crashes. A batch that wants only outcomes ignores them.
  virtual void case_finished(std::size_t /*index*/, const CaseResult& /*result*/) {}

  /// Final at once. A failure reported later for the same test fails the run.
  virtual void finished(std::size_t index, TestResult result) = 0;

  /// Set-up that several tests share, which began at `started_at` in seconds since 1970.
  virtual void fixture_ran(Seconds /*started_at*/, Seconds /*duration_s*/) {}

  /// Says that the host is at work, though on no test of the batch.
  virtual void heard_from_host() {}

  /// For `Runner::run_unlisted`: adds a taken test and gives its index. Until it has a result, it can be withdrawn.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): an override keeps it.
  virtual std::size_t add(TestCase /*test*/) { throw Error("this batch takes only listed tests"); }
  virtual void withdraw(std::size_t /*index*/) {}

  /// Says that the process of the tests so far has ended, and that any failure of its tear-down has been reported. It
  /// goes without saying after each `Host::run`, unless the host is `persistent`.
  virtual void new_process() = 0;

  /// The process ended with the status that its framework gives for failed tests, which a failed tear-down may give
  /// too. Should those failures be forgiven, its other tests run again without them.
  virtual void doubt_exit_status() {}
};

/// An Error that comes with what a program printed.
class HostFailure : public Error {
 public:
  HostFailure(const std::string& message, std::string output) : Error(message), output_(std::move(output)) {}

  const std::string& output() const { return output_; }

 private:
  std::string output_;
};

/// This machine lacks what the suite runs on. If all do, the run is incomplete and not failed.
class Unavailable : public Error {
 public:
  using Error::Error;
};

struct HostEnd {
  /// The framework said that it had finished. A taken test with no result then fails as missing.
  /// Otherwise the agent blames the started test and gives the rest to a new host.
  bool orderly = true;
  std::string how;     ///< If not orderly: "exited with status 0", "was killed by SIGSEGV".
  std::string output;  ///< What the host printed outside any test.
};

/// Runs batches in one slot, one after another. It is destroyed after an end that was not orderly.
class Host {
 public:
  virtual ~Host() = default;

  /// Runs tests until the batch gives no more or the process ends. Throws Error if this agent cannot run the suite.
  virtual HostEnd run(Batch& batch) = 0;

  /// Whether one process serves batch after batch.
  virtual bool persistent() const { return false; }

  /// Once a `run` has taken this many tests, it is given only the rest of those that must stay together.
  virtual std::size_t most_tests_in_a_process() const { return std::numeric_limits<std::size_t>::max(); }

  /// Ends a persistent process in good order, reporting failures of its tear-down.
  virtual void close(Job& /*job*/) {}
};

struct Discovery {
  std::vector<TestCase> tests;
  bool one_at_a_time = false;  ///< Hosts call `take_next` only when they are ready to start a test.
  Seconds start_up_s = 0;      ///< What starting a host costs, for a listing that came from a cache and started none.
  bool filtered = false;       ///< The user's options for the framework left tests out, so having none is no error.
  Strings empty_paths = {};    ///< Of several paths that the user named, those that gave no tests.
};

/// Lives from an agent's first lease of a suite to the end of the run. Several slots call it at once.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Called once on each agent, before any host opens there. Reports a broken suite with `job.fail`; throws Error if
  /// this agent cannot run it.
  virtual Discovery discover(const Slot& slot, Job& job) = 0;

  /// A runner whose hosts list the tests for themselves can spare a run its own listing. It then gives the slots and
  /// locks of a host that runs the whole suite, and the next two are called in place of `discover`.
  virtual std::optional<Constraints> offer_unlisted_run(const Slot& /*slot*/) { return std::nullopt; }

  /// Runs the whole suite in one host, and adds each test to `batch`. The end is orderly only if no test can be
  /// missing. Otherwise the agent blames a test that is still running, and asks for the rest.
  virtual HostEnd run_unlisted(const Slot& /*slot*/, Batch& /*batch*/) { return {.orderly = false}; }

  /// As `discover`, but without the tests that have a result under one of these names.
  virtual Discovery discover_rest(const Slot& slot, Job& job, const Strings& /*finished*/) {
    return discover(slot, job);
  }

  virtual std::unique_ptr<Host> open_host(const Slot& slot) = 0;

  /// Called once, after every host has closed.
  virtual void close(Job& /*job*/) {}

  /// Judges what only the whole run shows, such as a total of coverage, from every agent's `partial_result`. Called on
  /// one agent after all have closed, on a runner that has done nothing else.
  virtual void combine(const std::vector<fs::path>& /*partial_results*/, const Slot& /*slot*/, Job& job) {
    job.fail("its runner cannot combine the agents' results", {});
  }
};

/// Runs a helper program, such as a listing, under the job's time limit, and keeps the two ends of its output.
platform::Completed run_in_job(Launcher& launcher, const platform::Command& command, Job& job);

}  // namespace muster
