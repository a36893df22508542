#pragma once

// Telling a test that passed or skipped from one that only lacked the repository, which stays at the desk.

#include <optional>

#include "runners/runner.h"

namespace muster {

/// On the client: notes in a suite that is shipped where its git repository is, if it has one.
void note_repository(Suite& suite);

/// Whether the suite's tests would be in a git repository at the desk, and are not here.
bool has_left_a_repository(const Suite& suite);

/// Whether git says in this text that it found no repository.
bool tells_of_missing_repository(const std::string& text);

/// What stands in for the pass or the skip of a test whose `call`, such as "git grep", found no repository.
TestResult unproven_without_repository(const std::string& call, Outcome outcome);

/// Has git log what tests ask of it, which shows a failure that a test then hides or takes for an answer.
/// It does nothing for a suite that has left no repository.
class GitTrace {
 public:
  /// Changes the variables of `slot`, unless they ask for such a log already.
  GitTrace(const SuiteContext& context, Slot& slot);

  /// Forgets the calls so far.
  void clear() const;

  /// A call, such as "git grep", that was to examine the project and found no repository. Empty for none.
  /// `test` is the test's command line, or its file.
  std::string fruitless_call(const std::string& test) const;

 private:
  bool is_written_in(const std::string& test, const std::string& subcommand) const;
  bool is_outside_project(const fs::path& folder) const;

  fs::path directory_;
  std::vector<fs::path> tops_;  ///< The paths by which a test may know the top of the repository.
  fs::path file_;               ///< Empty if there is no log.
};

}  // namespace muster
