// How a Run is rebuilt from what an earlier controller stored, and takes over the leases that it granted.

#include <algorithm>

#include "base/overloaded.h"
#include "scheduling/run/run.h"

namespace muster {

void Run::replay(Submission& submission) {
  for (Checkpoint& checkpoint : submission.checkpoints) {
    if (auto* listed = std::get_if<SourceListed>(&checkpoint)) discovery_.replay(std::move(*listed));
  }
  std::map<TestId, AgentId> last_ran_on;
  for (RunEvent& event : submission.events) {
    std::visit(
        Overloaded{[&](AttemptEnded& ended) {
                     if (ended.test >= ledger_.size()) throw Error("its results do not fit its tests");
                     const std::optional<AgentId> agent = find_member(fleet_, ended.attempt.agent);
                     if (const auto earlier = last_ran_on.extract(ended.test)) retries_.spend(earlier.mapped(), 1);
                     if (is_failure(ended.attempt.outcome)) last_ran_on[ended.test] = agent.value_or(0);
                     const std::optional<PinId> pin = backlog_.terms(units_[ledger_[ended.test].unit].lane).pin;
                     if (pin) backlog_.restore_pin(*pin, agent, true);
                     const Ledger::Entry& entry = ledger_[ended.test];
                     backlog_.pace(entry.source).add_test(entry.group, ended.attempt.duration_s, ended.attempt.setup_s);
                     record(ended.test, agent.value_or(0), std::move(ended.attempt));
                   },
                   [&](const Verdict& verdict) {
                     if (verdict.test >= ledger_.size() || !ledger_[verdict.test].settled)
                       units_.settle_as(verdict.test, verdict.outcome, {});
                   },
                   [&](const Reopened& reopened) {
                     for (const TestId test : reopened.tests) last_ran_on.erase(test);
                     units_.run_again(reopened.tests);
                   },
                   [&](const HostClosed& closed) { ledger_.publish(closed); },
                   [&](const StepEnded& ended) { ledger_.publish(ended); },
                   [&](const RunCancelled&) { stop("the run was cancelled", true); },
                   [&](Problem& problem) { ledger_.report(std::move(problem)); },
                   [&](Artifact& artifact) { ledger_.add_artifact(std::move(artifact)); }, [](const auto&) {}},
        event);
  }
  for (const auto& [test, agent] : last_ran_on) {
    if (!ledger_[test].settled) units_.add_retry(test, agent);
  }
  // All of that is in the store already, unless the controller stopped before the run's first commit.
  if (!submission.events.empty()) ledger_.take_events();
  ledger_.take_checkpoints();
}

bool Run::adopt(const HeldLease& lease, AgentId agent, Seconds now) {
  if (!is_paused()) return false;
  std::vector<TestId> claimed = lease.tests;
  std::erase_if(claimed, [&](TestId test) {
    return test >= ledger_.size() || ledger_[test].settled || ledger_[test].lease != 0 ||
           ledger_[test].attempts + 1U != lease.attempt;
  });
  // A lease with every result stored is still adopted: its host may yet fail in its tear-down.
  if (lease.tests.empty() || lease.tests.front() >= ledger_.size() || plan_.purpose != Purpose::run) return false;
  const auto is_stored = [&](TestId test) { return test < ledger_.size() && ledger_[test].attempts >= lease.attempt; };
  if (claimed.empty() && !std::ranges::all_of(lease.tests, is_stored)) return false;

  const TestId example = claimed.empty() ? lease.tests.front() : claimed.front();
  Held held{
      .lane = units_[ledger_[example].unit].lane, .agent = agent, .granted_at = now, .due_at = now, .adopted = true};
  const LaneTerms& terms = backlog_.terms(held.lane);
  if (!backlog_.agents_of(terms.pool).contains(agent) &&
      !meets_all(fleet_[agent].profile.attributes, backlog_.requirements(terms.pool))) {
    return false;
  }
  held.units = units_.detach(claimed);
  held.unfinished = claimed.size();
  for (const TestId test : claimed) ledger_[test].lease = lease.id;
  if (terms.pin) backlog_.restore_pin(*terms.pin, agent, false);
  if (terms.avoid) retries_.spend(*terms.avoid, static_cast<std::ptrdiff_t>(claimed.size()));
  if (backlog_.pace(terms.source).recallable && terms.locks.empty()) recalls_[terms.pool].candidates.insert(lease.id);
  due_sum_ += held.due_at;
  leases_.emplace(lease.id, std::move(held));
  return true;
}

void Run::unpause() {
  units_.unpause();
  discovery_.queue_discovery();
}

}  // namespace muster
