#pragma once

// Telling a test that passed or skipped from one that only lacked the repository, which stays at the desk.

#include <map>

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
class GitTrace {
 public:
  /// The suite must have left a repository.
  GitTrace(const SuiteContext& context, const Slot& slot);

  /// The slot with variables that make git write this log, unless they ask for another.
  Slot logging(Slot slot) const;

  /// Reads what git has logged meanwhile, and says whether any call so far found no repository in the project.
  bool has_fruitless_calls();

  /// One of those, such as "git grep", that was to examine the project. Empty for none. `sources` are the command
  /// lines and files of the tests that may have made it.
  std::string fruitless_call(const Strings& sources, bool is_compiled) const;

  /// Forgets the calls so far.
  void clear() { fruitless_.clear(); }

  /// One process of git, as its log shows it.
  struct Call {
    fs::path folder;  ///< Relative if the log does not say.
    Strings words;    ///< From the subcommand on.
    bool found_repository = false;
  };

 private:
  void read_event(const std::string& line);
  bool may_be_written_in(const std::string& source, const std::string& subcommand) const;
  bool is_outside_project(const fs::path& folder) const;

  const SuiteContext& context_;
  fs::path directory_;
  std::vector<fs::path> tops_;  ///< The paths by which a test may know the top of the repository.
  fs::path file_;
  std::uintmax_t bytes_read_ = 0;
  std::map<std::string, Call> running_;  ///< By the id of git's process.
  std::vector<Call> fruitless_;
};

}  // namespace muster
