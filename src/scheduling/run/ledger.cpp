#include "scheduling/run/ledger.h"

namespace muster {

TestId Ledger::add(Entry entry) {
  entries_.push_back(std::move(entry));
  return size() - 1;
}

void Ledger::record(TestId test, Attempt attempt) {
  Entry& entry = entries_[test];

  entry.duration_s = static_cast<float>(attempt.duration_s);
  entry.setup_s = static_cast<float>(attempt.setup_s);
  ++entry.attempts;
  entry.is_reused = attempt.reused_from != 0;
  for (const CaseAttempt& one : attempt.cases) case_durations_[test][one.suffix] = static_cast<float>(one.duration_s);
  publish(AttemptEnded{test, std::move(attempt)});
  entry.outcome = account_.outcome_of(test);
}

void Ledger::settle(TestId test, std::string reason) {
  const Outcome outcome = entries_[test].outcome;
  settle_as(test, outcome, outcome == Outcome::not_run ? std::move(reason) : "");
}

void Ledger::settle_as(TestId test, Outcome outcome, std::string reason) {
  publish(account_.verdict_for(test, outcome, std::move(reason)));
  entries_[test].settled = true;
  entries_[test].outcome = outcome;
}

void Ledger::reopen(std::vector<TestId> tests) {
  for (const TestId test : tests) {
    Entry& entry = entries_[test];
    entry.settled = false;
    entry.attempts = 0;
    entry.outcome = Outcome::not_run;
  }
  publish(Reopened{std::move(tests)});
}

void Ledger::publish(RunEvent event) {
  account_.apply(event);
  events_.push_back(std::move(event));
}

void Ledger::report(Problem problem) {
  const std::string key = std::to_string(static_cast<int>(problem.severity)) + problem.source + '\n' + problem.message;
  if (reported_.insert(key).second) publish(std::move(problem));
}

void Ledger::add_artifact(Artifact artifact) {
  // An agent that opens a run a second time uses its labels again.
  for (;; artifact.path.insert(0, "+")) {
    const auto [known, is_new] = artifacts_.try_emplace(artifact.path, artifact.hash);
    if (is_new) break;
    if (known->second == artifact.hash) return;
  }
  publish(std::move(artifact));
}

void Ledger::checkpoint(Checkpoint checkpoint) {
  if (resumable_) checkpoints_.push_back(std::move(checkpoint));
}

}  // namespace muster
