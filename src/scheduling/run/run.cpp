#include "scheduling/run/run.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/overloaded.h"
#include "model/host_lock.h"
#include "scheduling/run/forecast.h"
#include "scheduling/run/spread_advice.h"

namespace muster {
namespace {

/// A host that has a machine's whole share runs a test in each of its slots, and so would run two that share a lock.
std::uint32_t slots_for(const LaneTerms& terms, std::uint32_t agent_slots) {
  if (terms.alone) return agent_slots;
  std::uint32_t most = agent_slots;
  for (const Lock& lock : has_host_lock(terms.locks) ? terms.locks : std::vector<Lock>()) {
    if (!has_host_lock({lock}) && lock.capacity == 1) most = 1;
  }
  return std::clamp(terms.slots, 1U, most);
}

}  // namespace

Run::Run(Submission& submission, LabState& lab, const LockTable& locks, Seconds now)
    : user_(submission.user), locks_(locks), state_(submission, lab, now) {
  if (submission.resumed || !lab.awaited.empty()) agent_wait_.expect_agents();
  if (submission.resumed) {
    resume(submission);
  } else {
    state_.discovery.queue_discovery();
  }
}

/// A resumed run hands out nothing until every agent has said what it still holds.
void Run::resume(Submission& submission) {
  for (Checkpoint& checkpoint : submission.checkpoints) {
    if (auto* listed = std::get_if<SourceListed>(&checkpoint)) state_.discovery.replay(std::move(*listed));
  }
  const bool was_stored = !submission.events.empty();
  verdicts_.replay(std::move(submission.events));
  // All of that is in the store already, unless the controller stopped before the run's first commit.
  if (was_stored) state_.ledger.take_events();
  state_.ledger.take_checkpoints();
  for (const Checkpoint& checkpoint : submission.checkpoints) lifecycle_.replay(checkpoint);
}

void Run::unpause() {
  for (AgentId agent = 0; agent < state_.lab.fleet.size(); ++agent) {
    if (!is_open_on(agent)) gone_from(agent);
  }
  state_.units.unpause(!state_.is_stopped());
  state_.discovery.queue_discovery();
}

bool Run::is_held_up() {
  if (state_.ledger.has_checkpoints()) needs_commit_ = state_.lab.serial;
  return awaits_commit();
}

void Run::supply_secrets(StringMap secrets) {
  if (lacks_secrets()) state_.secrets = std::move(secrets);
}

bool Run::awaits_secrets(Seconds now) {
  if (!lacks_secrets() || state_.is_stopped()) return false;
  awaiting_secrets_since_ = awaiting_secrets_since_.value_or(now);
  if (now < *awaiting_secrets_since_ + state_.lab.times.wait_for_lost_agent_s()) return true;
  const std::string reason = "the controller restarted, and no client supplied the run's secrets again";
  state_.ledger.report({Severity::incomplete, "", reason, "hint: run it again, without --detach"});
  state_.stop(reason);
  return false;
}

bool Run::advance(Seconds now) {
  if (state_.units.is_paused()) {
    if (awaits_secrets(now) || !state_.lab.awaited.empty()) return false;
    unpause();
  }
  review(now);
  if (is_held_up()) return false;
  const bool was_done = is_done();
  if (was_done) {
    lifecycle_.wind_up(!leases_.empty(), now);
    if (is_over()) finish(now);
  } else {
    lifecycle_.prepare();
  }
  if (is_held_up()) return false;
  return state_.backlog.take_news() || is_done() != was_done;
}

void Run::review(Seconds now) {
  const Plan& plan = state_.plan;
  if (state_.ledger.account().totals().tests > most_tests_in_a_run) state_.discovery.refuse();
  if (state_.discovery.is_refused()) state_.stop("the run has too many tests");
  if (plan.fail_fast && state_.ledger.account().has_failed()) state_.stop("the run stopped at its first failure");
  if (plan.timeout_s > 0 && now > state_.started_at + plan.timeout_s && !is_done()) {
    const std::string reason = "the run reached its time limit of " + format_duration(plan.timeout_s);
    state_.ledger.report({.message = reason});
    state_.stop(reason);
  }
  if (!state_.is_stopped()) agent_wait_.review(!leases_.empty(), now);
}

void Run::cancel(const std::string& reason) {
  state_.stop(reason);
  if (state_.ledger.account().exit_code() != ExitCode::cancelled) state_.ledger.publish(RunCancelled{});
}

RunUpdate Run::take_update() {
  Ledger& ledger = state_.ledger;
  if (is_over()) {
    std::vector<History> results = state_.plan.experiment ? std::vector<History>() : state_.discovery.results();
    return {state_.id, ledger.take_events(), std::move(results), {}, ledger.account().totals()};
  }
  is_held_up();
  return {state_.id, ledger.take_events(), {}, ledger.take_checkpoints(), ledger.account().totals()};
}

void Run::finish(Seconds now) {
  Ledger& ledger = state_.ledger;
  if (!state_.is_stopped() && state_.units.any_held())
    ledger.report({.message = "some tests wait for one another in a circle"});
  state_.discovery.flush();
  for (TestId test = 0; state_.plan.purpose == Purpose::run && test < ledger.size(); ++test) {
    if (!ledger[test].settled)
      ledger.settle(test, state_.stop_reason.value_or("it waits for a test that waits for it"));
  }
  for (Problem& advice : advise_spreading(state_)) ledger.report(std::move(advice));
  for (Problem& problem : ledger.account().shortfalls()) ledger.report(std::move(problem));
  ledger.publish(RunEnded{static_cast<std::int32_t>(ledger.account().exit_code()), now - state_.started_at});
}

bool Run::may_use(AgentId agent) const {
  return !is_done() && !awaits_commit() && lifecycle_.may_test_on(agent) &&
         (!state_.lab.fleet[agent].draining || needs(agent));
}

Run::Offer Run::offer(LeaseId id, AgentId agent, Seconds now) {
  const AgentState& taker = state_.lab.fleet[agent];
  std::set<LaneId> passed_over;
  while (const std::optional<LaneId> lane = state_.backlog.choose(agent, locks_, passed_over)) {
    const LaneTerms& terms = state_.backlog.terms(*lane);
    const std::uint32_t slots = slots_for(terms, taker.profile.slots);
    const bool ahead = taker.used_slots + slots > taker.profile.slots;
    if (ahead && !(taker.wants_lease_ahead() && leases_.may_wait_on(*lane, agent))) return {.awaits_slots = true};
    const bool may_be_locked = !terms.locks.empty() && !state_.lab.awaited.empty();
    std::optional<Lease> lease = may_be_locked ? std::nullopt : leases_.grant(id, *lane, agent, now);
    if (!lease) {
      passed_over.insert(*lane);
      continue;
    }
    lease->slots = slots;
    lease->ahead = ahead;
    lease->agent_slots = taker.profile.slots;
    lease->locks = terms.locks;
    lease->variables = lifecycle_.variables();
    if (served_.insert(agent).second) lease->queued_s = now - state_.started_at;
    lifecycle_.open_on(agent);
    return {std::move(lease)};
  }
  return {};
}

std::optional<ListAhead> Run::offer_listing(LeaseId id, AgentId agent) {
  if (!state_.discovery.is_listing() || served_.contains(agent) || listing_ahead_.contains(agent)) return std::nullopt;
  const std::optional<SourceId> source = leases_.to_list_ahead_on(agent);
  if (!source) return std::nullopt;
  listing_ahead_[agent].source = *source;
  lifecycle_.open_on(agent);
  return ListAhead{{.id = id,
                    .run = state_.id,
                    .suite = state_.discovery.source(*source).suite,
                    .configuration = state_.discovery.source(*source).configuration,
                    .agent_slots = state_.lab.fleet[agent].profile.slots,
                    .variables = lifecycle_.variables()}};
}

void Run::receive(AgentId agent, Report report) {
  if (!is_open_on(agent)) return;
  Ledger& ledger = state_.ledger;
  std::visit(Overloaded{[&](ProblemSeen& seen) {
                          seen.problem.agent = state_.name_of(agent);
                          ledger.report(std::move(seen.problem));
                        },
                        [&](ArtifactSaved& saved) {
                          if (saved.artifact.test) saved.artifact.test = leases_.id_in_run(*saved.artifact.test);
                          ledger.add_artifact(std::move(saved.artifact));
                        },
                        [&](const HostsClosed& closed) {
                          for (const HostClosed& host : closed.hosts) ledger.publish(host);
                        },
                        [&](PhaseEnded& ended) {
                          ended.phase.agent = state_.name_of(agent);
                          ledger.publish(std::move(ended.phase));
                        },
                        [&](RunTaskDone& done) { lifecycle_.receive(agent, std::move(done)); },
                        [&](ListedAhead& found) {
                          if (const auto asked = listing_ahead_.find(agent); asked != listing_ahead_.end())
                            asked->second.found = std::move(found);
                        },
                        [&](const RunClosed&) { gone_from(agent); }, [](const auto&) {}},
             report);
}

/// An agent that lacks some tests tends to list sooner, and may run all that it has before the others get any.
void Run::check_listing_ahead(AgentId agent) {
  const auto asked = listing_ahead_.find(agent);
  if (asked == listing_ahead_.end() || state_.is_stopped()) return;
  state_.discovery.compare(asked->second.source, state_.name_of(agent), asked->second.found);
}

void Run::gone_from(AgentId agent) {
  check_listing_ahead(agent);
  lifecycle_.gone_from(agent);
  state_.backlog.agent_lost(agent);
}

bool Run::agent_returned(AgentId agent, const HeldRun* held) {
  if (held != nullptr) {
    lifecycle_.found_on(agent, held->closing);
  } else if (is_open_on(agent)) {
    gone_from(agent);
  }
  return true;
}

void Run::agent_lost(AgentId agent, Loss loss) {
  if (!is_open_on(agent)) return;
  const std::string& name = state_.name_of(agent);
  if (loss != Loss::handed_back)
    state_.ledger.report({.severity = Severity::note, .message = name + " was lost", .agent = name});
  gone_from(agent);
}

void Run::agent_changed(AgentId agent) {
  if (!state_.lab.fleet[agent].connected && !state_.backlog.classes_of(agent).empty()) agent_wait_.expect_agents();
  state_.backlog.rematch(agent);
}

void Run::agent_paused(AgentId agent, const std::string& reason) {
  if (state_.backlog.classes_of(agent).empty()) return;
  const std::string& name = state_.name_of(agent);
  state_.ledger.report(
      {.severity = Severity::note, .message = fmt::format("{} takes no work: {}", name, reason), .agent = name});
}

void Run::release(AgentId agent) {
  if (is_open_on(agent) && !needs(agent)) lifecycle_.close_on(agent);
}

void Run::add_demand(std::vector<Demand>& demands, Seconds now) const {
  forecast_demand(state_, leases_, agent_wait_, demands, now);
}

Progress Run::progress(Seconds now) const {
  Progress progress = forecast_progress(state_, leases_, now);
  if (leases_.empty() && !is_done()) {
    progress.left_s.reset();
    progress.waiting_for = agent_wait_.reason(locks_, lifecycle_.is_ready());
  }
  progress.needs_secrets = lacks_secrets() && !state_.is_stopped();
  if (progress.needs_secrets) progress.waiting_for = "its client to supply its secrets again";
  return progress;
}

void Run::add_tests_at_work(std::vector<TestAtWork>& tests, Seconds now) const {
  for (RunningTest& test : running_tests(state_, leases_, now)) {
    std::string name = test.unlisted_name.empty() ? state_.ledger[test.test].test.name : test.unlisted_name;
    tests.push_back({state_.id, std::move(name), std::move(test)});
  }
}

}  // namespace muster
