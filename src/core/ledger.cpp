#include "core/ledger.h"

#include <stdexcept>

namespace muster {

TestId Ledger::add(Entry entry) {
  entries_.push_back(std::move(entry));
  return size() - 1;
}

void Ledger::record(TestId test, Attempt attempt) {
  Entry& entry = entries_[test];
  if (!is_failure(entry.outcome) || is_failure(attempt.outcome)) {
    entry.outcome = attempt.outcome;
  } else if (attempt.outcome == Outcome::passed) {
    entry.outcome = Outcome::flaky;  // Nothing less than a pass clears a failure.
  }
  entry.duration_s = static_cast<float>(attempt.duration_s);
  entry.setup_s = static_cast<float>(attempt.setup_s);
  ++entry.attempts;
  events_.emplace_back(AttemptEnded{test, std::move(attempt)});
}

void Ledger::settle(TestId test, std::string reason) {
  const Outcome outcome = entries_[test].outcome;
  settle_as(test, outcome, outcome == Outcome::not_run ? std::move(reason) : "");
}

void Ledger::settle_as(TestId test, Outcome outcome, std::string reason) {
  Entry& entry = entries_[test];
  if (std::exchange(entry.settled, true)) throw std::logic_error("a second verdict for " + entry.test.name);
  entry.outcome = outcome;
  if (!entry.quarantined || outcome < Outcome::flaky) tally_.add(outcome);
  events_.emplace_back(Verdict{test, outcome, std::move(reason)});
}

void Ledger::report(Problem problem) {
  failed_ |= problem.severity == Severity::failure;
  incomplete_ |= problem.severity == Severity::incomplete;
  const std::string key = std::to_string(static_cast<int>(problem.severity)) + problem.source + '\n' + problem.message;
  if (reported_.insert(key).second) events_.emplace_back(std::move(problem));
}

void Ledger::add_artifact(Artifact artifact) {
  if (artifacts_.insert(artifact.path).second) events_.emplace_back(std::move(artifact));
}

void Ledger::checkpoint(Checkpoint checkpoint) {
  if (resumable_) checkpoints_.push_back(std::move(checkpoint));
}

ExitCode Ledger::exit_code() const {
  if (has_failed()) return ExitCode::failed;
  if (incomplete_ || tally_[Outcome::not_run] > 0) return ExitCode::incomplete;
  return entries_.empty() ? ExitCode::no_tests : ExitCode::passed;
}

}  // namespace muster
