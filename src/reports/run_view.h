#pragma once

#include <cstddef>
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "base/error.h"
#include "model/run/run_account.h"
#include "protocol/wire.h"

namespace muster {

class RunPresenter;

/// Numbers a run's attempts in the order in which they ended.
using AttemptId = std::size_t;

struct SourceView {
  std::string name;
  StringMap configuration;
};

struct TestView {
  ListedTest listed;
  std::size_t source = 0;
  std::optional<Outcome> verdict;
  std::string reason;
  std::vector<AttemptId> attempts;
  Strings artifacts;            ///< Where they were saved.
  std::vector<TestView> cases;  ///< If there are any, they are counted and shown in its place.
  TestId id = 0;                ///< Of the listed test that it is, or is a case of.
  std::string parent;           ///< For a case, the listed test's name.
  bool is_quiet_case = false;   ///< Another case shows the listed test's artifacts.

  Outcome outcome() const { return verdict.value_or(Outcome::not_run); }
  bool fails_run() const { return is_failure(outcome()) && !listed.quarantined; }
};

/// A run as its events have told it so far. Long texts wait in a temporary file, so memory does not grow with output.
class RunView {
 public:
  /// Throws Error for an event that contradicts the earlier ones.
  void apply(RunEvent event);

  /// Ends a run whose end was never heard.
  void cut_short(const std::string& reason);

  const RunAccount& account() const { return account_; }
  const Tally& tally() const { return account_.tally(); }

  /// What every report counts and shows: the listed tests, with their cases in the place of those that have some.
  std::vector<std::reference_wrapper<const TestView>> results() const;
  std::size_t result_count() const { return account_.totals().tests; }

  /// A listed test's artifacts go with the cases that failed, or else with the first.
  const Strings& artifacts_of(const TestView& test) const;

  /// `attempt` leaves out a long message and output; `attempt_in_full` reads them back.
  const Attempt& attempt(AttemptId id) const { return attempts_[id].attempt; }
  Attempt attempt_in_full(AttemptId id) const;

  /// The attempt that explains a test's verdict, in full: its last failure if it has one. Made up for a test never run.
  Attempt evidence(const TestView& test) const;
  std::optional<AttemptId> evidence_id(const TestView& test) const;

  /// How many tests ran before an attempt in the same process, and the latest `most` of them in order.
  std::size_t count_before(AttemptId id) const { return attempts_[id].position; }
  std::vector<TestId> tests_before(AttemptId id, std::size_t most) const;

  /// The test's name, with its configuration and repetition where it has them.
  std::string title(const TestView& test) const;

  /// The problems that are not mere notes.
  std::vector<Problem> errors() const;
  ExitCode exit_code() const { return end ? account_.exit_code() : ExitCode::incomplete; }

  RunRecord run;
  std::vector<SourceView> sources;
  std::deque<TestView> tests;  ///< The listed ones, by TestId.
  std::vector<Problem> problems;
  std::vector<Artifact> artifacts;
  std::vector<Phase> phases;
  Strings run_artifacts;      ///< Where those of no test were saved.
  StringMap saved_artifacts;  ///< From each artifact's path to where it was saved.

  std::optional<RunBegan> rules;
  std::optional<Sliced> sliced;
  std::optional<Sharded> sharded;
  std::shared_ptr<RunPresenter> presenter;  ///< Only for a load run.
  std::optional<RunEnded> end;

 private:
  struct StoredAttempt {
    Attempt attempt;
    TestId test = 0;
    std::optional<AttemptId> previous;
    std::size_t position = 0;
    long spooled_at = 0;
    std::size_t spooled_size = 0;
  };

  void reopen(TestView& test);

  void add(AttemptEnded ended);
  void add(Verdict verdict);
  AttemptId keep(StoredAttempt stored);

  RunAccount account_;
  std::deque<StoredAttempt> attempts_;
  std::map<TestId, std::map<std::string, std::vector<AttemptId>>> attempts_of_cases_;
  std::map<std::pair<std::string, std::uint64_t>, AttemptId> last_in_process_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> spool_{nullptr, std::fclose};
};

}  // namespace muster
