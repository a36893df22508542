#include "scheduling/run/verdicts.h"

#include <fmt/core.h>
#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include "base/overloaded.h"
#include "model/native_order.h"

namespace muster {

namespace {

// An agent that is going down may be heard for this long after its other processes have ended.
constexpr Seconds last_words_s = 2;
constexpr const char* failed_without_set_up = "it failed when the agent that ran the run's set-up had gone";

/// A retry runs a whole file or parent, since a case may need the others, but it is only for those that have not
/// passed. In a file, one that had passed and now fails is flaky. `so_far` is what the earlier attempts earned.
void narrow_to_retried_cases(Attempt& attempt, const Verdict& so_far) {
  if (attempt.cases.empty()) return;
  std::set<std::string_view> passed;
  for (const CaseVerdict& one : so_far.cases) {
    if (is_pass(one.outcome)) passed.insert(one.suffix);
  }
  std::erase_if(attempt.cases,
                [&](const CaseAttempt& one) { return passed.contains(one.suffix) && !is_failure(one.outcome); });
  // Subtests may take turns to fail, as the rows of a Go map do, so they must all pass at once.
  if (attempt.own_outcome != Outcome::not_run) return;
  attempt.outcome = attempt.cases.empty() ? Outcome::passed : Outcome::not_run;
  for (CaseAttempt& one : attempt.cases) {
    if (passed.contains(one.suffix)) {
      one.outcome = Outcome::flaky;
      attempt.had_unselected_failure = true;
    }
    attempt.outcome = weightier(attempt.outcome, one.outcome);
  }
}

}  // namespace

void Verdicts::receive(TestId test, AgentId agent, Attempt attempt, Seconds now) {
  attempt.agent = run_.name_of(agent);
  run_.discovery.select_cases(test, attempt);
  if (const Outcome so_far = run_.ledger[test].outcome; is_failure(so_far))
    narrow_to_retried_cases(attempt, run_.ledger.account().verdict_for(test, so_far, {}));
  const std::string why_not_run = attempt.outcome == Outcome::not_run ? attempt.message : "";
  record(test, agent, std::move(attempt));
  judge(test, agent, why_not_run, now);
}

void Verdicts::record(TestId test, AgentId agent, Attempt attempt) {
  if (const std::optional<AgentId> sick = retries_.observe(test, agent, attempt.outcome)) {
    run_.backlog.bench(*sick);
    const std::string& name = run_.lab.fleet[*sick].profile.name;
    run_.ledger.report({.severity = Severity::note,
                        .message = name + " is benched for this run: tests that fail there pass on other agents",
                        .agent = name});
  }
  skipped_after_failure_.erase(test);
  if (may_be_skipped_for_failure(test, attempt)) skipped_after_failure_.insert(test);
  retries_.observe_subtests(test, attempt);
  run_.ledger.record(test, std::move(attempt));
}

bool Verdicts::may_be_skipped_for_failure(TestId test, const Attempt& attempt) const {
  if (attempt.outcome != Outcome::skipped || run_.plan.retry.retries == 0) return false;
  if (!is_in_chain(run_.ledger[test].test) && !contains(lower(attempt.message), "depend")) return false;
  return std::ranges::any_of(run_.units.bonded_before(test), [&](TestId earlier) {
    return is_failure(run_.ledger[earlier].outcome) || run_.ledger[earlier].attempts > 1;
  });
}

bool Verdicts::rerun_skipped_for_flakes() {
  const auto is_flaky = [&](TestId test) { return run_.ledger[test].outcome == Outcome::flaky; };
  const std::set<TestId> tests = std::exchange(skipped_after_failure_, {});
  bool any = false;
  // The last of a group takes the others along.
  for (const TestId test : tests | std::views::reverse) {
    if (run_.ledger[test].outcome != Outcome::skipped || std::ranges::none_of(run_.units.bonded_before(test), is_flaky))
      continue;
    if (reruns_ < most_interruptions) {
      run_.units.run_again_with_predecessors(test);
      any = true;
    } else {
      run_.ledger.reopen({test});
      run_.ledger.settle(test, "it was always skipped after a failure of an earlier test");
    }
  }
  if (!any) return false;
  ++reruns_;
  run_.ledger.report({Severity::note, "", "running some tests again, since they were skipped after a flaky test"});
  return true;
}

void Verdicts::judge(TestId test, AgentId agent, const std::string& why_not_run, Seconds now) {
  const Ledger::Entry& entry = run_.ledger[test];
  const bool has_retries = entry.attempts <= run_.plan.retry.retries || retries_.is_owed_to_subtests(test);
  if (is_failure(entry.outcome) && has_retries && !run_.is_stopped()) {
    run_.units.add_retry(test, agent);
  } else if (is_failure(entry.outcome) && set_up_is_lost_) {
    run_.units.settle_as(test, Outcome::not_run, failed_without_set_up);
  } else {
    if (is_failure(entry.outcome) && !run_.plan.run_scripts.setup.empty())
      unconfirmed_failures_.emplace_back(now, test);
    run_.units.settle(test, why_not_run.empty() ? "its framework did not run it" : why_not_run);
  }
}

std::size_t Verdicts::allowance(LaneId lane, bool retries_are_running) {
  const std::optional<AgentId> failed_on = run_.backlog.terms(lane).avoid;
  if (!failed_on) return std::numeric_limits<std::size_t>::max();
  const std::size_t allowance = retries_.allowance(*failed_on, run_.ledger.size());
  // Retries under way may yet show that the agent was sick, which frees the budget.

  if (allowance == 0 && !retries_are_running) {
    run_.ledger.report({Severity::note, "", retries_.refusal(run_.ledger.size())});
    for (const WorkItem& item : run_.backlog.take_all(lane)) run_.units.settle(run_.units[item.unit].tests.front());
  }
  return allowance;
}

void Verdicts::count_handed_out(LaneId lane, std::ptrdiff_t tests) {
  if (const std::optional<AgentId> failed_on = run_.backlog.terms(lane).avoid) retries_.spend(*failed_on, tests);
}

bool Verdicts::rerun_unproven() {
  const RunAccount& account = run_.ledger.account();
  if (run_.is_stopped() || account.has_failed()) return false;
  std::vector<TestId> tests = account.unproven_tests();
  std::erase_if(
      tests, [&](TestId test) { return !run_.ledger[test].settled || run_.ledger[test].outcome == Outcome::not_run; });
  if (tests.empty()) return rerun_skipped_for_flakes();
  if (reruns_ >= most_interruptions) return false;
  run_.ledger.report({Severity::note, "",
                      fmt::format("running {} again, since their process did not prove its tear-down",
                                  counted(tests.size(), "test"))});
  ++reruns_;
  run_.units.run_again(tests);
  return true;
}

void Verdicts::set_up_agent_heard(Seconds now) {
  while (!unconfirmed_failures_.empty() && unconfirmed_failures_.front().first < now - last_words_s)
    unconfirmed_failures_.pop_front();
}

void Verdicts::set_up_agent_lost() {
  set_up_is_lost_ = !run_.plan.run_scripts.setup.empty();
  std::set<TestId> tests;
  for (const auto& [failed_at, test] : std::exchange(unconfirmed_failures_, {})) {
    if (run_.ledger[test].settled && is_failure(run_.ledger[test].outcome)) tests.insert(test);
  }
  if (!tests.empty()) run_.ledger.reopen({tests.begin(), tests.end()});
  for (const TestId test : tests) run_.ledger.settle(test, failed_without_set_up);
}

void Verdicts::replay(std::vector<RunEvent> events) {
  std::map<TestId, AgentId> last_ran_on;
  for (RunEvent& event : events) {
    std::visit(
        Overloaded{
            [&](AttemptEnded& ended) {
              if (ended.test >= run_.ledger.size()) throw Error("its results do not fit its tests");
              const std::optional<AgentId> agent = find_member(run_.lab.fleet, ended.attempt.agent);
              if (const auto earlier = last_ran_on.extract(ended.test)) retries_.spend(earlier.mapped(), 1);
              if (is_failure(ended.attempt.outcome)) last_ran_on[ended.test] = agent.value_or(0);
              const std::optional<PinId> pin = run_.backlog.terms(run_.units[run_.ledger[ended.test].unit].lane).pin;
              if (pin) run_.backlog.restore_pin(*pin, agent, true);
              const Ledger::Entry& entry = run_.ledger[ended.test];
              run_.backlog.pace(entry.source).add_test(entry.group, ended.attempt.duration_s, ended.attempt.setup_s);
              record(ended.test, agent.value_or(0), std::move(ended.attempt));
            },
            [&](const Verdict& verdict) {
              if (verdict.test >= run_.ledger.size() || !run_.ledger[verdict.test].settled)
                run_.units.settle_as(verdict.test, verdict.outcome, {});
            },
            [&](const Reopened& reopened) {
              for (const TestId test : reopened.tests) last_ran_on.erase(test);
              run_.units.run_again(reopened.tests);
            },
            [&](const HostClosed& closed) { run_.ledger.publish(closed); },
            [&](const StepEnded& ended) { run_.ledger.publish(ended); },
            [&](const RunCancelled& cancelled) {
              run_.ledger.publish(cancelled);
              run_.stop("the run was cancelled");
            },
            [&](Problem& problem) { run_.ledger.report(std::move(problem)); },
            [&](Artifact& artifact) { run_.ledger.add_artifact(std::move(artifact)); }, [](const auto&) {}},
        event);
  }
  for (const auto& [test, agent] : last_ran_on) {
    if (!run_.ledger[test].settled) run_.units.add_retry(test, agent);
  }
}

}  // namespace muster
