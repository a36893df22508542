#pragma once

// What happens in a run. The terminal, the reports and the store all follow this one stream.
// The structs here are sent and stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <array>
#include <string_view>
#include "base/text.h"
#include "base/time.h"
#include "model/load/events.h"
#include "model/run/outcome.h"
#include "model/test_case.h"

namespace muster {

using RunId = std::int64_t;

/// Counts from 0 in the order in which a run lists its tests.
using TestId = std::uint32_t;

/// One execution of a case: a subtest, a row, or a test of a file, which appears only as its listed test runs.
struct CaseAttempt {
  std::string suffix;  ///< What its name adds to the listed test's. Unique in the attempt, and never empty.
  Outcome outcome = Outcome::not_run;
  Seconds duration_s = 0;
  std::string message;
  std::string output;
  bool quarantined = false;
};

/// One execution of one listed test. Its outcome is the weightiest of its own and its cases'.
struct Attempt {
  Outcome outcome = Outcome::not_run;
  Seconds duration_s = 0;
  std::string message;
  std::string output;
  std::string agent;
  std::uint32_t slot = 0;
  Seconds started_at = 0;
  std::uint64_t host = 0;  ///< Attempts with the same host shared a process.
  Seconds setup_s = 0;     ///< Time that the host spent setting up the test's group just before it.
  bool leaked = false;     ///< It left processes behind, which were killed.
  std::vector<CaseAttempt> cases;
  Outcome own_outcome = Outcome::not_run;  ///< Set if the test counts beside its cases.
  bool failed_for_cases = false;           ///< Its own failure says only that cases failed.
  bool had_unselected_failure = false;     ///< In a case that the filter left out.
  RunId reused_from = 0;                   ///< The run whose result this is, if the test did not run.
  Seconds saved_s = 0;                     ///< How long it took there.
};

struct ListedTest {
  std::string name;
  std::string group;
  std::uint32_t repetition = 0;  ///< From 1 under `--repeat`.
  bool quarantined = false;
  std::vector<Property> traits;  ///< Those of its properties that reports show.
  std::string why_it_runs;       ///< From `muster list --changed`. Empty if it would be reused.
};

struct TestsListed {
  std::string source;
  StringMap configuration;
  std::vector<ListedTest> tests;
};

struct AttemptEnded {
  TestId test = 0;
  Attempt attempt;
};

struct CaseVerdict {
  std::string suffix;  ///< Empty for the listed test itself.
  Outcome outcome = Outcome::not_run;
  bool quarantined = false;

  /// A quarantine may name a listed test and leave some of its cases out.
  bool is_quarantined(bool listed_test_is) const { return suffix.empty() ? listed_test_is : quarantined; }
};

/// Each listed test ends with exactly one that stands.
struct Verdict {
  TestId test = 0;
  Outcome outcome = Outcome::not_run;
  std::string reason;              ///< Set when no attempt explains it.
  std::vector<CaseVerdict> cases;  ///< If there are any, they are counted and shown in place of the listed test.
};

enum class Severity : std::uint8_t {
  failure,     ///< Fails the run.
  incomplete,  ///< Some work could not be done.
  note,
  no_tests,  ///< A target has none.
};

inline constexpr std::array<std::string_view, 4> severity_names{"failure", "incomplete", "note", "no_tests"};
constexpr std::string_view name_of(Severity severity) { return severity_names.at(static_cast<std::size_t>(severity)); }

/// Something that belongs to no test.
struct Problem {
  Severity severity = Severity::failure;
  std::string source;
  std::string message;
  std::string output;
  std::string agent;
};

struct Artifact {
  std::optional<TestId> test;
  std::string path;  ///< Relative, and unique in the run.
  std::string hash;
  std::uint64_t size = 0;
  std::uint32_t attempt = 0;  ///< Of `test`, from 1.
};

struct SliceSummary {
  std::string agent;  ///< Empty when the first free agent takes it.
  std::uint32_t tests = 0;
  Seconds predicted_s = 0;
};

/// How the tests were divided in advance.
struct Sliced {
  std::vector<SliceSummary> slices;
  Seconds predicted_s = 0;
  std::uint32_t without_history = 0;
};

/// Lets `muster merge` check that the shards divided the same tests in the same way.
struct Sharded {
  std::uint32_t index = 0;
  std::uint32_t count = 0;
  std::uint32_t tests_in_all = 0;
  std::string fingerprint;
};

struct RunEnded {
  std::int32_t exit_code = 0;
  Seconds duration_s = 0;
};

/// A run's first event: what it takes to pass, besides its tests' verdicts.
struct RunBegan {
  bool runs_tests = true;  ///< False for a listing or a dry run.
  std::uint32_t minimum_tests = 0;
  bool fail_on_flaky = false;
  Strings awaited;  ///< The steps that must end, such as "the listing of shop_tests".
  bool may_reuse = false;
};

inline std::string listing_step(const std::string& source) { return "the listing of " + source; }

/// What went wrong in the step has been reported before this.
struct StepEnded {
  std::string name;
};

/// The framework reported its tear-down, or the process exited by itself. Any failure of that has been reported.
struct HostClosed {
  std::uint64_t host = 0;
  bool doubtful =
      false;  ///< Its failed tests may hide a failed tear-down in its exit status, so its others stay unproven.
};

/// Withdraws these tests' verdicts. Each gets another.
struct Reopened {
  std::vector<TestId> tests;
};

struct RunCancelled {};

enum class PhaseKind : std::uint8_t { queueing, shipping, set_up, listing, host_start, fixture, tear_down };

inline constexpr std::array<std::string_view, 7> phase_names{"queueing",   "shipping", "set_up",   "listing",
                                                             "host_start", "fixture",  "tear_down"};
constexpr std::string_view name_of(PhaseKind kind) { return phase_names.at(static_cast<std::size_t>(kind)); }

/// Time that an agent spent on something other than a test.
struct Phase {
  PhaseKind kind = PhaseKind::queueing;
  std::string agent;
  std::optional<std::uint32_t> slot;  ///< Nothing for what the agent does for all its slots.
  std::string source;                 ///< Empty for what it does for all sources.
  Seconds started_at = 0;             ///< By the agent's clock, as an attempt's is.
  Seconds duration_s = 0;
};

/// Shorter phases are not recorded, so that a run of many quick processes pays nothing for them.
inline constexpr Seconds shortest_phase_s = 0.001;

using RunEvent =
    std::variant<TestsListed, AttemptEnded, Verdict, Problem, Artifact, RunEnded, Sliced, Sharded, load::Started,
                 load::Sample, load::Judged, RunBegan, StepEnded, HostClosed, Reopened, RunCancelled, Phase>;

struct RunningTest {
  TestId test = 0;
  std::string agent;
  Seconds for_s = 0;
  std::string unlisted_name;  ///< Set for a test that the run has yet to list. `test` is then no test's id.
};

/// A live run at one moment. Never stored.
struct Progress {
  std::optional<Seconds> left_s;
  std::uint32_t busy_agents = 0;
  std::vector<RunningTest> longest_running;
  std::string waiting_for;
  bool runs_unlisted = false;  ///< Some tests are listed only as they end, so their total is not known.
  bool needs_secrets = false;  ///< The controller has restarted, and the run's client must supply them again.
};

}  // namespace muster
