#include "model/run/run_account.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/overloaded.h"

namespace muster {
namespace {

ExitCode worse(ExitCode one, ExitCode other) {
  constexpr std::array best_first{ExitCode::passed, ExitCode::no_tests, ExitCode::incomplete, ExitCode::failed,
                                  ExitCode::cancelled};
  return std::ranges::find(best_first, one) < std::ranges::find(best_first, other) ? other : one;
}

ExitCode code_for(Severity severity) {
  switch (severity) {
    case Severity::note:
      return ExitCode::passed;
    case Severity::no_tests:
      return ExitCode::no_tests;
    case Severity::incomplete:
      return ExitCode::incomplete;
    default:
      return ExitCode::failed;
  }
}

[[noreturn]] void out_of_order() { throw Error("the run's events are out of order"); }

}  // namespace

void RunAccount::apply(const RunEvent& event) {
  std::visit(Overloaded{[&](const RunBegan& began) {
                          rules_ = began;
                          awaited_ = {began.awaited.begin(), began.awaited.end()};
                        },
                        [&](const StepEnded& ended) { awaited_.erase(ended.name); },
                        [&](const Sharded& shard) { tests_in_all_shards_ = shard.tests_in_all; },
                        [&](const TestsListed& listed) {
                          for (const ListedTest& test : listed.tests) {
                            tests_.push_back({.quarantined = test.quarantined});
                            repetitions_ = std::max(repetitions_, test.repetition);
                          }
                        },
                        [&](const AttemptEnded& ended) { add(ended); }, [&](const Verdict& verdict) { add(verdict); },
                        [&](const HostClosed& closed) { close(closed); },
                        [&](const Reopened& reopened) { reopen(reopened.tests); },
                        [&](const Problem& problem) { problems_ = worse(problems_, code_for(problem.severity)); },
                        [&](const RunCancelled&) { problems_ = ExitCode::cancelled; },
                        [&](const RunEnded& ended) {
                          // A load run is judged by its own rules, and a run from before RunBegan by those of its day.
                          ended_with_ =
                              worse(static_cast<ExitCode>(ended.exit_code), rules_ ? exit_code() : ExitCode::passed);
                          problems_ = ExitCode::passed;
                        },
                        [](const auto&) {}},
             event);
}

RunAccount::TestState& RunAccount::open_test(TestId test) {
  if (test >= tests_.size() || tests_[test].settled) out_of_order();
  return tests_[test];
}

void RunAccount::add(const AttemptEnded& ended) {
  TestState& test = open_test(ended.test);
  const Attempt& attempt = ended.attempt;
  const auto cases = attempt.cases.empty() ? cases_.find(ended.test)
                                           : cases_.try_emplace(ended.test, Cases{CaseOutcomes(test.earned)}).first;
  test.earned.add(attempt.outcome);
  if (cases != cases_.end()) {
    cases->second.outcomes.add(attempt);
    const Outcome of_cases = cases->second.outcomes.outcome();
    // A failure is not forgotten because its case has since gone.
    test.earned.outcome = of_cases == Outcome::passed && test.earned.has_failed ? Outcome::flaky : of_cases;
  }

  // A crash or a time-out is the end of its host, and running that test again would prove nothing more.
  const Outcome outcome = outcome_apart_from_cases(attempt);
  const bool host_went_on = is_pass(outcome) || outcome == Outcome::skipped || outcome == Outcome::failed;
  if (!(rules_ && host_went_on) || ended.attempt.host == 0) return;
  OpenHost& host = open_hosts_[ended.attempt.host];
  (is_failure(attempt.outcome) || attempt.had_unselected_failure ? host.failed : host.others).push_back(ended.test);
}

void RunAccount::close(const HostClosed& closed) {
  const auto host = open_hosts_.find(closed.host);
  if (host == open_hosts_.end()) return;
  host->second.failed.clear();
  if (!closed.doubtful || host->second.others.empty()) open_hosts_.erase(host);
}

void RunAccount::add(const Verdict& verdict) {
  TestState& test = open_test(verdict.test);
  test.settled = true;
  test.earned.outcome = verdict.outcome;
  if (!verdict.cases.empty()) {
    Cases& cases = cases_.try_emplace(verdict.test, Cases{CaseOutcomes(test.earned)}).first->second;
    for (const CaseVerdict& one : verdict.cases)
      cases.counted.emplace_back(one.outcome, one.is_quarantined(test.quarantined));
  }
  ++settled_tests_;
  count(verdict.test, &Tally::add);
}

void RunAccount::count(TestId test, void (Tally::*change)(Outcome)) {
  const auto count_one = [&](Outcome outcome, bool quarantined) {
    (tally_.*change)(outcome);
    if (quarantined) (quarantined_.*change)(outcome);
  };
  const auto cases = cases_.find(test);
  if (cases == cases_.end() || cases->second.counted.empty())
    return count_one(outcome_of(test), tests_[test].quarantined);
  for (const auto& [outcome, quarantined] : cases->second.counted) count_one(outcome, quarantined);
}

Verdict RunAccount::verdict_for(TestId test, Outcome outcome, std::string reason) const {
  Verdict verdict{test, outcome, std::move(reason)};
  if (const auto cases = cases_.find(test); cases != cases_.end())
    verdict.cases = cases->second.outcomes.verdicts(outcome);
  return verdict;
}

void RunAccount::reopen(const std::vector<TestId>& tests) {
  ++times_reopened_;
  std::vector<bool> is_reopened(tests_.size());
  for (const TestId id : tests) {
    if (id >= tests_.size() || !tests_[id].settled) out_of_order();
    TestState& test = tests_[id];
    count(id, &Tally::remove);
    --settled_tests_;
    test.settled = false;
    test.earned.outcome = Outcome::not_run;
    if (const auto cases = cases_.find(id); cases != cases_.end()) {
      cases->second.outcomes.reopen();
      cases->second.counted.clear();
    }
    is_reopened[id] = true;
  }
  for (auto& [number, host] : open_hosts_) {
    for (std::vector<TestId>* ran : {&host.failed, &host.others})
      std::erase_if(*ran, [&](TestId test) { return is_reopened[test]; });
  }
  std::erase_if(open_hosts_, [](const auto& host) { return host.second.failed.empty() && host.second.others.empty(); });
}

RunTotals RunAccount::totals() const {
  return {static_cast<std::uint32_t>(tests_.size() - settled_tests_ + tally_.total()),
          static_cast<std::uint32_t>(tally_.total()),
          static_cast<std::uint32_t>(tally_.failures() - quarantined_.failures())};
}

bool RunAccount::has_failed() const {
  return problems_ == ExitCode::failed || tally_.failures() > quarantined_.failures();
}

std::vector<TestId> RunAccount::unproven_tests() const {
  std::vector<TestId> tests;
  for (const auto& [number, host] : open_hosts_) {
    for (const std::vector<TestId>* ran : {&host.failed, &host.others})
      tests.insert(tests.end(), ran->begin(), ran->end());
  }
  std::ranges::sort(tests);
  tests.erase(std::ranges::unique(tests).begin(), tests.end());
  return tests;
}

ExitCode RunAccount::reported_code() const {
  if (has_failed()) return worse(problems_, ExitCode::failed);
  if (tally_[Outcome::not_run] > 0) return worse(problems_, ExitCode::incomplete);
  // With more shards than tests, some are rightly empty.
  const bool has_tests = !tests_.empty() || tests_in_all_shards_.value_or(0) > 0;
  return has_tests ? problems_ : worse(problems_, ExitCode::no_tests);
}

std::vector<Problem> RunAccount::shortfalls() const {
  std::vector<Problem> found;
  const RunBegan rules = rules_.value_or(RunBegan{.awaited = {}});
  const std::size_t flaky = tally_[Outcome::flaky] - quarantined_[Outcome::flaky];
  if (rules.fail_on_flaky && flaky > 0)
    found.push_back({.message = counted(flaky, "flaky test") + ", which this run counts as failure"});

  // Once a run has gone wrong, what it left undone is no news.
  const ExitCode code = reported_code();
  if (code != ExitCode::passed && code != ExitCode::no_tests) return found;
  const auto lacks = [&](std::string message) { found.push_back({Severity::incomplete, "", std::move(message)}); };
  if (!rules_) lacks("the run never began");
  for (const std::string& step : awaited_) lacks(step + " did not end");
  if (rules.runs_tests && settled_tests_ < tests_.size())
    lacks(counted(tests_.size() - settled_tests_, "test") + " got no verdict");
  if (has_open_hosts())
    lacks(counted(unproven_tests().size(), "test") + " ran in a process that did not prove its tear-down");

  if (!found.empty() || !rules.runs_tests) return found;
  if (std::optional<Problem> problem = check_minimum(rules.minimum_tests)) found.push_back(std::move(*problem));
  return found;
}

std::optional<Problem> RunAccount::check_minimum(std::uint32_t minimum) const {
  const std::size_t ran = tests_in_all_shards_ ? std::size_t{*tests_in_all_shards_} * repetitions_
                                               : tally_.total() - tally_[Outcome::skipped];
  // A shard knows nothing of the others' cases, and an empty one nothing of repeats.
  if (ran >= minimum || (tests_in_all_shards_ && ran > 0 && (tests_.empty() || !cases_.empty()))) return std::nullopt;
  return Problem{.message = fmt::format("{} ran, but at least {} were expected", counted(ran, "test"), minimum)};
}

bool RunAccount::has_run_its_share() const {
  if (!rules_ || !tests_in_all_shards_) return true;
  const std::uint64_t ran = tally_.total() - tally_[Outcome::skipped];
  return ran * *tests_in_all_shards_ * repetitions_ >= std::uint64_t{rules_->minimum_tests} * tests_.size();
}

ExitCode RunAccount::exit_code() const {
  // A client may find more after the end, such as artifacts that it cannot save.
  if (ended_with_) return worse(*ended_with_, problems_);
  ExitCode code = reported_code();
  for (const Problem& problem : shortfalls()) code = worse(code, code_for(problem.severity));
  return code;
}

std::vector<RunEvent> RunAccount::cut_short(const std::string& reason, Seconds duration_s) const {
  std::vector<RunEvent> events{Problem{Severity::incomplete, "", reason}};
  for (TestId id = 0; id < tests_.size(); ++id) {
    const Outcome outcome = outcome_of(id);
    if (!tests_[id].settled) events.emplace_back(verdict_for(id, outcome, outcome == Outcome::not_run ? reason : ""));
  }
  RunAccount after = *this;
  for (const RunEvent& event : events) after.apply(event);
  events.emplace_back(RunEnded{static_cast<std::int32_t>(after.exit_code()), duration_s});
  return events;
}

}  // namespace muster
