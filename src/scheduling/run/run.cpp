#include "scheduling/run/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

namespace muster {
namespace {

constexpr int most_interruptions = 10;

// An agent that is going down may be heard for this long after its other processes have ended.
constexpr Seconds last_words_s = 2;
constexpr const char* failed_without_set_up = "it failed when the agent that ran the run's set-up had gone";

constexpr Seconds wait_for_paused_agents_s = 60;
constexpr Seconds wait_for_paused_machine_s = 10;

// An agent reports a test's start a moment late, so when it dies, any test due within that moment is a suspect.
constexpr Seconds unreported_s = 0.02;
constexpr std::size_t most_suspects = 64;

// Shorter tests say more about noise than about the machine.
constexpr Seconds shortest_speed_sample_s = 0.02;

}  // namespace

Run::Run(Submission& submission, Fleet& fleet, const AgentPools& agent_pools, bool private_lab, Seconds now)
    : id_(submission.id),
      plan_(std::move(submission.plan)),
      fleet_(fleet),
      agent_pools_(agent_pools),
      private_lab_(private_lab),
      started_at_(now - submission.elapsed_s),
      ledger_(!private_lab),
      backlog_(id_, fleet, private_lab && fleet.size() == 1 && fleet.front().profile.slots == 1),
      units_(ledger_, backlog_, submission.resumed),
      discovery_(plan_, std::move(submission.history), {fleet, private_lab}, ledger_, backlog_, units_) {
  if (submission.resumed) {
    replay(submission);
  } else {
    discovery_.queue_discovery();
  }
}

Seconds Run::in_flight_s(Seconds now) const {
  return std::max(0.0, due_sum_ - (now * static_cast<double>(leases_.size())));
}

std::size_t Run::retry_allowance(LaneId lane) {
  const std::optional<AgentId> failed_on = backlog_.terms(lane).avoid;
  if (!failed_on) return std::numeric_limits<std::size_t>::max();
  const std::size_t allowance = retries_.allowance(*failed_on, ledger_.size());
  // Retries under way may yet show that the agent was sick, which frees the budget.
  const auto is_retry = [&](const auto& lease) { return backlog_.terms(lease.second.lane).avoid.has_value(); };
  if (allowance == 0 && std::ranges::none_of(leases_, is_retry)) {
    ledger_.report({Severity::note, "", retries_.refusal(ledger_.size())});
    for (const WorkItem& item : backlog_.take_all(lane)) units_.settle(units_[item.unit].tests.front());
  }
  return allowance;
}

std::optional<Lease> Run::grant(LeaseId id, LaneId lane, AgentId agent, Seconds now) {
  const std::size_t most_tests = retry_allowance(lane);
  const LaneTerms& terms = backlog_.terms(lane);
  const auto is_suspect_here = [&](const auto& lease) {
    return lease.second.agent == agent && backlog_.terms(lease.second.lane).suspect;
  };
  if (most_tests == 0 || (terms.suspect && std::ranges::any_of(leases_, is_suspect_here))) return std::nullopt;
  const Source& source = discovery_.source(terms.source);
  const bool recallable = backlog_.pace(terms.source).recallable;
  Backlog::Taken taken = backlog_.take(lane, agent, in_flight_s(now), most_tests);
  if (!recallable) std::ranges::sort(taken.items, {}, &WorkItem::unit);

  Lease lease{.id = id, .run = id_, .suite = source.suite, .configuration = source.configuration};
  lease.attempt = terms.attempt;
  lease.listing = source.digest;
  Held held{.lane = lane, .agent = agent, .granted_at = now, .due_at = now + taken.expected_s};
  for (const WorkItem& item : taken.items) {
    held.units.push_back(item.unit);
    for (const TestId test : units_[item.unit].tests) {
      Ledger::Entry& entry = ledger_[test];
      entry.lease = id;
      const Seconds own_limit_s = entry.test.constraints ? entry.test.constraints->timeout_s : 0;
      lease.tests.push_back({test,
                             item.unit,
                             own_limit_s > 0 ? own_limit_s : plan_.suites[source.suite].timeout_s,
                             {entry.test.name, entry.test.selector, entry.test.group, entry.test.together}});
    }
  }
  held.unfinished = lease.tests.size();
  if (terms.avoid) retries_.spend(*terms.avoid, static_cast<std::ptrdiff_t>(held.unfinished));
  const bool shareable = !terms.alone && std::ranges::all_of(terms.locks, [](const Lock& lock) {
    return lock.amount < lock.capacity || lock.scope == LockScope::agent;
  });
  if (recallable && shareable && held.units.size() > 1) recalls_[terms.pool].candidates.insert(id);
  due_sum_ += held.due_at;
  leases_.emplace(id, std::move(held));
  stalled_since_.reset();
  return lease;
}

std::optional<LeaseId> Run::lease_to_recall(AgentId agent) {
  if (is_stopped()) return std::nullopt;
  for (const PoolId pool : backlog_.pools_of(agent)) {
    Recalls& recalls = recalls_[pool];
    if (recalls.asked) continue;
    std::size_t most = 1;
    for (const LeaseId id : recalls.candidates) {
      const Held& held = leases_.at(id);
      if (held.unfinished <= most || !backlog_.can_serve(held.lane, agent) || backlog_.is_waiting(held.lane)) continue;
      most = held.unfinished;
      recalls.asked = id;
    }
    if (recalls.asked) return recalls.asked;
  }
  return std::nullopt;
}

void Run::receive(TestsFound found) {
  TestsFound& all = leases_.at(found.lease).found;
  all.one_at_a_time = found.one_at_a_time;
  all.start_up_s = found.start_up_s;
  all.digest = found.digest;
  all.filtered = found.filtered;
  if (all.tests.size() + found.tests.size() > most_tests_in_a_run) return discovery_.refuse();
  all.tests.insert(all.tests.end(), std::make_move_iterator(found.tests.begin()),
                   std::make_move_iterator(found.tests.end()));
}

void Run::receive(const TestStarted& started, Seconds now) {
  if (!holds(started.lease, started.test)) return;
  Held& held = leases_.at(started.lease);
  held.running = started.test;
  held.running_since = now;
}

void Run::receive(TestEnded ended, Seconds now) {
  if (!holds(ended.lease, ended.test)) return;
  Held& held = leases_.at(ended.lease);
  Ledger::Entry& entry = ledger_[ended.test];
  entry.lease = 0;
  --held.unfinished;
  if (held.running == ended.test) held.running.reset();
  held.accounted_s += ended.attempt.duration_s + ended.attempt.setup_s;
  if (const std::optional<PinId> pin = backlog_.terms(held.lane).pin) backlog_.mark_used(*pin);
  learn(held, entry, ended.attempt);

  ended.attempt.agent = fleet_[held.agent].profile.name;
  const std::string why_not_run = ended.attempt.outcome == Outcome::not_run ? ended.attempt.message : "";
  record(ended.test, held.agent, std::move(ended.attempt));
  judge(ended.test, held.agent, why_not_run, now);
}

void Run::record(TestId test, AgentId agent, Attempt attempt) {
  if (const std::optional<AgentId> sick = retries_.observe(test, agent, attempt.outcome)) {
    backlog_.bench(*sick);
    const std::string& name = fleet_[*sick].profile.name;
    ledger_.report({.severity = Severity::note,
                    .message = name + " is benched for this run: tests that fail there pass on other agents",
                    .agent = name});
  }
  ledger_.record(test, std::move(attempt));
}

void Run::learn(const Held& held, const Ledger::Entry& entry, const Attempt& attempt) {
  Pace& pace = backlog_.pace(entry.source);
  pace.add_test(entry.group, attempt.duration_s, attempt.setup_s);
  if (std::has_single_bit(pace.samples(entry.group))) backlog_.reconsider(held.lane, entry.group);
  if (attempt.outcome == Outcome::passed && entry.expected_s && *entry.expected_s >= shortest_speed_sample_s) {
    double& slowness = fleet_[held.agent].slowness;
    slowness += (std::clamp(attempt.duration_s / *entry.expected_s, 0.2, 5.0) - slowness) / 8;
  }
}

void Run::judge(TestId test, AgentId agent, const std::string& why_not_run, Seconds now) {
  const Ledger::Entry& entry = ledger_[test];
  if (is_failure(entry.outcome) && entry.attempts <= plan_.retry.retries && !is_stopped()) {
    units_.add_retry(test, agent);
  } else if (is_failure(entry.outcome) && set_up_is_lost_) {
    units_.settle_as(test, Outcome::not_run, failed_without_set_up);
  } else {
    if (is_failure(entry.outcome) && !plan_.run_scripts.setup.empty()) unconfirmed_failures_.emplace_back(now, test);
    units_.settle(test, why_not_run.empty() ? "its framework did not run it" : why_not_run);
  }
}

void Run::set_up_agent_heard(Seconds now) {
  while (!unconfirmed_failures_.empty() && unconfirmed_failures_.front().first < now - last_words_s)
    unconfirmed_failures_.pop_front();
}

void Run::set_up_agent_lost() {
  set_up_is_lost_ = !plan_.run_scripts.setup.empty();
  std::set<TestId> tests;
  for (const auto& [failed_at, test] : std::exchange(unconfirmed_failures_, {})) {
    if (ledger_[test].settled && is_failure(ledger_[test].outcome)) tests.insert(test);
  }
  if (!tests.empty()) ledger_.reopen({tests.begin(), tests.end()});
  for (const TestId test : tests) ledger_.settle(test, failed_without_set_up);
}

bool Run::rerun_unproven() {
  const RunAccount& account = ledger_.account();
  if (is_stopped() || account.has_failed() || account.times_reopened() >= most_interruptions) return false;
  std::vector<TestId> tests = account.unproven_tests();
  std::erase_if(tests,
                [&](TestId test) { return !ledger_[test].settled || ledger_[test].outcome == Outcome::not_run; });
  if (tests.empty()) return false;
  ledger_.report(
      {Severity::note, "",
       fmt::format("running {} again, since a process was lost before its tear-down", counted(tests.size(), "test"))});
  units_.run_again(tests);
  return true;
}

void Run::receive(const TestsReturned& returned) {
  Held& held = leases_.at(returned.lease);
  Recalls& recalls = recalls_[backlog_.terms(held.lane).pool];
  if (recalls.asked == returned.lease) recalls.asked.reset();
  if (returned.tests.empty()) recalls.candidates.erase(returned.lease);
  backlog_.announce();

  std::set<UnitId> units;
  for (const TestId test : returned.tests) {
    if (holds(returned.lease, test)) units.insert(ledger_[test].unit);
  }
  Held taken_back{.lane = held.lane};
  std::erase_if(held.units, [&](UnitId unit) {
    if (units.contains(unit)) taken_back.units.push_back(unit);
    return units.contains(unit);
  });
  for (const UnitId unit : units) held.unfinished -= units_[unit].tests.size();
  requeue(returned.lease, taken_back);
}

Run::Held Run::release(LeaseId id) {
  Held held = std::move(leases_.extract(id).mapped());
  due_sum_ = leases_.empty() ? 0 : due_sum_ - held.due_at;
  const LaneTerms& terms = backlog_.terms(held.lane);
  Recalls& recalls = recalls_[terms.pool];
  recalls.candidates.erase(id);
  if (recalls.asked == id) {
    recalls.asked.reset();
    backlog_.announce();
  }
  if (terms.avoid || terms.suspect) backlog_.announce();
  return held;
}

void Run::requeue(LeaseId id, const Held& held) {
  const LaneTerms& terms = backlog_.terms(held.lane);
  for (auto unit = held.units.rbegin(); unit != held.units.rend(); ++unit) {
    auto& tests = units_[*unit].tests;
    tests.erase(std::ranges::remove_if(tests, [&](TestId test) { return !holds(id, test); }).begin(), tests.end());
    for (const TestId test : tests) ledger_[test].lease = 0;
    if (terms.avoid) retries_.spend(*terms.avoid, -static_cast<std::ptrdiff_t>(tests.size()));
    if (terms.discovery || !tests.empty()) units_.put_back(*unit);
  }
}

void Run::receive(const LeaseEnded& ended, Seconds now) {
  Held held = release(ended.lease);
  const LaneTerms& terms = backlog_.terms(held.lane);
  Pace& pace = backlog_.pace(terms.source);
  const Seconds idle_s = now - held.granted_at - ended.preparing_s - held.accounted_s;
  if (is_stopped() || discovery_.is_refused()) return;
  if (ended.handed_back && ended.unable.empty()) {
    weigh_loss(ended.lease, held, Loss::handed_back);
    requeue(ended.lease, held);
  } else if (!terms.discovery && !held.found.digest.empty()) {
    const Problem problem = discovery_.disagreement(terms.source, fleet_[held.agent].profile.name, held.found.tests);
    ledger_.report(inability_[terms.source] = problem);
    backlog_.exclude(terms.source, held.agent);
    requeue(ended.lease, held);
  } else if (held.adopted && ended.unable.empty()) {
    requeue(ended.lease, held);  // It may have reported on a test before that was reopened.
  } else if (!ended.unable.empty() || held.unfinished > 0) {
    const std::string& agent = fleet_[held.agent].profile.name;
    const std::string why = ended.unable.empty() ? "it ended a lease without reporting every test" : ended.unable;
    const std::string& title = discovery_.source(terms.source).title;
    const Severity severity = ended.handed_back ? Severity::incomplete : Severity::failure;
    inability_[terms.source] = {severity, title, why, ended.output, agent};
    backlog_.exclude(terms.source, held.agent);
    requeue(ended.lease, held);
    if (backlog_.has_candidate(held.lane)) {
      ledger_.report({Severity::note, title, fmt::format("{} is left out: {}", agent, why), ended.output, agent});
    }
  } else if (terms.discovery) {
    discovery_.listed({.source = terms.source,
                       .tests = std::move(held.found.tests),
                       .one_at_a_time = held.found.one_at_a_time,
                       .digest = held.found.digest,
                       .agent = fleet_[held.agent].profile.name,
                       .filtered = held.found.filtered});
    // Listing starts a host too, so it is a first measure of that cost.
    pace.add_lease(std::max(idle_s, held.found.start_up_s), 0);
  } else {
    pace.add_lease(idle_s, held.units.size());
    backlog_.reconsider(held.lane, 0);
  }
}

void Run::lease_lost(LeaseId id, Loss loss) {
  const Held held = release(id);
  if (loss != Loss::never_arrived) weigh_loss(id, held, loss);
  requeue(id, held);
}

void Run::weigh_loss(LeaseId id, const Held& held, Loss loss) {
  const auto give_up = [&](TestId test, Outcome outcome, const std::string& reason) {
    ledger_[test].lease = 0;
    units_.settle_as(test, weightier(outcome, ledger_[test].outcome), reason);
  };
  const LaneTerms& terms = backlog_.terms(held.lane);
  if (terms.discovery && loss == Loss::died && ++units_[held.units.front()].interruptions >= most_interruptions) {
    ledger_.report(
        {Severity::failure, discovery_.source(terms.source).title, "the agents that listed its tests kept dying"});
    stop("agents kept dying", false);
  }
  std::size_t suspects = 0;
  Seconds due_in_s = 0;
  for (const UnitId unit : held.units) {
    const auto& tests = units_[unit].tests;
    const auto first = std::ranges::find_if(tests, [&](TestId test) { return holds(id, test); });
    if (first == tests.end()) continue;
    const TestId test = held.running && ledger_[*held.running].unit == unit ? *held.running : *first;
    if (loss == Loss::died && terms.suspect) {
      give_up(test, Outcome::crashed, "two agents died while they ran it");
    } else if (suspects == 0 && ++units_[unit].interruptions >= most_interruptions) {
      give_up(test, Outcome::not_run,
              fmt::format("it was interrupted {} times by trouble with its agent", most_interruptions));
    }
    if (loss != Loss::died) return;
    units_.make_suspect(unit);
    // The first may have been at its very end.
    if (suspects > 0)
      due_in_s += ledger_[test].expected_s.value_or(backlog_.pace(terms.source).guess(ledger_[test].group));
    if (++suspects == most_suspects || due_in_s > unreported_s) return;
  }
}

void Run::forget_recall(LeaseId id) {
  Recalls& recalls = recalls_[backlog_.terms(leases_.at(id).lane).pool];
  if (recalls.asked == id) recalls.asked.reset();
}

void Run::stop(std::string reason, bool cancelled) {
  if (!stop_reason_) stop_reason_ = std::move(reason);
  if (cancelled && !std::exchange(cancelled_, true)) ledger_.publish(RunCancelled{});
}

Problem Run::no_agent_for(LaneId lane, Severity severity) const {
  const LaneTerms& terms = backlog_.terms(lane);
  const Strings& requirements = backlog_.requirements(terms.pool);
  const std::string message =
      requirements.empty() ? "no agent is available" : "no available agent has " + join(requirements, ", ");
  return {severity, discovery_.source(terms.source).title, message,
          explain_no_match(fleet_, requirements, agent_pools_)};
}

void Run::abandon(LaneId lane) {
  const LaneTerms& terms = backlog_.terms(lane);
  const auto unable = inability_.find(terms.source);
  const auto is_in_a_pool = [&](const std::string& name) {
    const std::optional<AgentId> agent = find_member(fleet_, name);
    return agent && !fleet_[*agent].profile.pool.empty();
  };
  Problem problem = no_agent_for(lane, Severity::incomplete);
  if (backlog_.is_broken(lane)) {
    problem.message = "the agent that had set up the fixture was lost";
    problem.output.clear();
  } else if (unable != inability_.end() &&
             (!backlog_.agents_of(terms.pool).empty() || is_in_a_pool(unable->second.agent))) {
    problem = unable->second;
  }
  ledger_.report(problem);
  for (const WorkItem& item : backlog_.take_all(lane)) {
    if (terms.discovery) discovery_.unreachable(terms.source, problem.message);
    for (const TestId test : units_[item.unit].tests) units_.settle(test, problem.message);
  }
}

void Run::give_up_on_paused_agents(Seconds now) {
  if (is_done() || !leases_.empty() || backlog_.has_any_candidate(true) || !backlog_.has_any_candidate(false)) {
    all_paused_since_.reset();
    return;
  }
  const Seconds since = all_paused_since_.value_or(now);
  all_paused_since_ = since;
  if (now < since + std::max(plan_.wait_s, private_lab_ ? wait_for_paused_machine_s : wait_for_paused_agents_s)) return;
  std::string reasons;
  for (AgentId agent = 0; agent < fleet_.size(); ++agent) {
    if (!fleet_[agent].paused_because.empty() && !backlog_.pools_of(agent).empty())
      reasons += fmt::format("{}: {}\n", fleet_[agent].profile.name, fleet_[agent].paused_because);
  }
  const std::string reason = "no agent that can run the rest takes work";
  ledger_.report(
      {Severity::incomplete, "", reason, reasons + "hint: put that right, or let the run wait longer with --wait"});
  stop(reason, false);
}

void Run::review(Seconds now) {
  if (discovery_.is_refused()) stop("the run has too many tests", false);
  if (plan_.fail_fast && ledger_.account().has_failed()) stop("the run stopped at its first failure", false);
  if (plan_.timeout_s > 0 && now > started_at_ + plan_.timeout_s && !is_done()) {
    const std::string reason = "the run reached its time limit of " + format_duration(plan_.timeout_s);
    ledger_.report({.message = reason});
    stop(reason, false);
  }
  give_up_on_paused_agents(now);
  while (!is_done() && leases_.empty()) {
    if (backlog_.has_any_candidate(false)) {
      stalled_since_.reset();
      break;
    }
    const Seconds since = stalled_since_.value_or(now);
    stalled_since_ = since;
    if (now < since + std::max(plan_.wait_s, expects_agents_ && !private_lab_ ? wait_for_lost_agent_s : 0)) break;
    const std::vector<LaneId> lanes = backlog_.waiting_lanes();
    if (std::ranges::any_of(lanes, [&](LaneId lane) { return pool_to_wait_for(lane, since) != nullptr; })) break;
    for (const LaneId lane : lanes) abandon(lane);
  }
  if (is_stopped()) return;
  for (const LaneId lane : backlog_.starved_lanes()) {
    report_failing_pools(lane);
    if (announced_.insert(backlog_.terms(lane).pool).second && pool_to_wait_for(lane, now) == nullptr)
      ledger_.report(no_agent_for(lane, Severity::note));
  }
}

std::vector<History> Run::finish(Seconds now) {
  if (!is_stopped() && units_.any_held()) ledger_.report({.message = "some tests wait for one another in a circle"});
  discovery_.flush();
  for (TestId test = 0; plan_.purpose == Purpose::run && test < ledger_.size(); ++test) {
    if (!ledger_[test].settled) ledger_.settle(test, stop_reason_.value_or("it waits for a test that waits for it"));
  }
  for (Problem& problem : ledger_.account().shortfalls()) ledger_.report(std::move(problem));
  ledger_.publish(RunEnded{static_cast<std::int32_t>(ledger_.account().exit_code()), now - started_at_});
  return discovery_.results();
}

}  // namespace muster
