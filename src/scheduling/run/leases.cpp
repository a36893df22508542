#include "scheduling/run/leases.h"

#include <fmt/core.h>
#include <algorithm>
#include <bit>

namespace muster {

namespace {

// An agent reports a test's start a moment late, so when it dies, any test due within that moment is a suspect.
constexpr Seconds unreported_s = 0.02;
constexpr std::size_t most_suspects = 64;

// Shorter tests say more about noise than about the machine.
constexpr Seconds shortest_speed_sample_s = 0.02;

// What a lease in its framework's order must have left, for an idle slot to take some of it.
constexpr Seconds shortest_worth_dividing_s = 0.1;
constexpr Seconds shortest_worth_going_back_s = 0.25;

}  // namespace

Seconds Leases::in_flight_s(Seconds now) const {
  return std::max(0.0, due_sum_ - (now * static_cast<double>(leases_.size())));
}

bool Leases::has_suspect_on(AgentId agent) const {
  return std::ranges::any_of(leases_, [&](const auto& lease) {
    return lease.second.agent == agent && run_.backlog.terms(lease.second.lane).suspect;
  });
}

bool Leases::may_wait_on(LaneId lane, AgentId agent) const {
  const LaneTerms& terms = run_.backlog.terms(lane);
  // A lock would be held for nothing, and a suspect would be blamed for what a test behind it did.
  return terms.slots <= 1 && !terms.alone && terms.locks.empty() && !terms.suspect && !run_.plan.replay &&
         !has_suspect_on(agent);
}

std::optional<Lease> Leases::grant(LeaseId id, LaneId lane, AgentId agent, Seconds now) {
  const LaneTerms& terms = run_.backlog.terms(lane);
  const auto is_retry = [&](const auto& lease) { return run_.backlog.terms(lease.second.lane).avoid.has_value(); };
  const std::size_t most_tests = verdicts_.allowance(lane, terms.avoid && std::ranges::any_of(leases_, is_retry));
  if (most_tests == 0 || (terms.suspect && has_suspect_on(agent))) return std::nullopt;
  const Source& source = run_.discovery.source(terms.source);
  const bool recallable = run_.backlog.pace(terms.source).recallable;
  run_.backlog.pace(terms.source).horizon_s = run_.backlog.horizon_s(in_flight_s(now));
  Backlog::Taken taken = run_.backlog.take(lane, agent, in_flight_s(now), most_tests);
  if (!recallable) std::ranges::sort(taken.items, {}, &WorkItem::unit);

  Lease lease{.id = id, .run = run_.id, .suite = source.suite, .configuration = source.configuration};
  lease.attempt = terms.attempt;
  lease.listing = source.digest;
  lease.runs_unlisted = terms.unlisted;
  lease.may_skip_listing = terms.discovery && !terms.unlisted && run_.discovery.may_skip_listing(terms.source);
  if (terms.unlisted) taken.expected_s += run_.discovery.expected_s(terms.source) / std::max(terms.slots, 1U);
  Granted held{.lane = lane, .agent = agent, .granted_at = now, .due_at = now + taken.expected_s};
  for (const WorkItem& item : taken.items) {
    held.units.push_back(item.unit);
    held.known_s += item.known_s;
    held.has_unknown |= item.unknown > 0;
    for (const TestId test : run_.units[item.unit].tests) {
      Ledger::Entry& entry = run_.ledger[test];
      entry.lease = id;
      const Seconds own_limit_s = entry.test.constraints ? entry.test.constraints->timeout_s : 0;
      lease.tests.push_back({test,
                             item.unit,
                             own_limit_s > 0 ? own_limit_s : run_.plan.suites[source.suite].timeout_s,
                             {entry.test.name, entry.test.selector, entry.test.group, entry.test.together}});
      lease.tests.back().test.case_separator = entry.test.case_separator;
    }
  }
  held.unfinished = lease.tests.size();
  verdicts_.count_handed_out(lane, static_cast<std::ptrdiff_t>(held.unfinished));
  const bool shareable = !terms.alone && std::ranges::all_of(terms.locks, [](const Lock& lock) {
    return lock.amount < lock.capacity || lock.scope == LockScope::agent;
  });
  if (recallable && shareable && held.units.size() > 1) recalls_[terms.requirement_class].candidates.insert(id);
  due_sum_ += held.due_at;
  leases_.emplace(id, std::move(held));

  return lease;
}

bool Leases::adopt(const HeldLease& lease, AgentId agent, Seconds now) {
  // A result that is sent again could not be told from that of a test which has since been reopened.
  if (!run_.units.is_paused() || run_.ledger.account().times_reopened() > 0) return false;
  std::vector<TestId> claimed = lease.tests;
  std::erase_if(claimed, [&](TestId test) {
    return test >= run_.ledger.size() || run_.ledger[test].settled || run_.ledger[test].lease != 0 ||
           run_.ledger[test].attempts + 1U != lease.attempt;
  });
  // A lease with every result stored is still adopted: its host may yet fail in its tear-down.
  if (lease.tests.empty() || lease.tests.front() >= run_.ledger.size() || run_.plan.purpose != Purpose::run)
    return false;
  const auto is_stored = [&](TestId test) {
    return test < run_.ledger.size() && run_.ledger[test].attempts >= lease.attempt;
  };
  if (claimed.empty() && !std::ranges::all_of(lease.tests, is_stored)) return false;

  const TestId example = claimed.empty() ? lease.tests.front() : claimed.front();
  Granted held{.lane = run_.units[run_.ledger[example].unit].lane,
               .agent = agent,
               .granted_at = now,
               .due_at = now,
               .adopted = true};
  const LaneTerms& terms = run_.backlog.terms(held.lane);
  if (!run_.backlog.agents_of(terms.requirement_class).contains(agent) &&
      !meets_all(run_.lab.fleet[agent].profile.attributes, run_.backlog.requirements(terms.requirement_class))) {
    return false;
  }
  held.units = run_.units.detach(claimed);
  held.unfinished = claimed.size();
  for (const TestId test : claimed) run_.ledger[test].lease = lease.id;
  if (terms.pin) run_.backlog.restore_pin(*terms.pin, agent, false);
  verdicts_.count_handed_out(held.lane, static_cast<std::ptrdiff_t>(claimed.size()));
  if (run_.backlog.pace(terms.source).recallable && terms.locks.empty())
    recalls_[terms.requirement_class].candidates.insert(lease.id);
  due_sum_ += held.due_at;
  leases_.emplace(lease.id, std::move(held));
  return true;
}

/// Dividing a lease may part a file's tests, and a host that goes back in the order must start again.
bool Leases::is_worth_dividing(const Granted& held, AgentId idle, Seconds now) const {
  const SourceId source = run_.backlog.terms(held.lane).source;
  const Pace& pace = run_.backlog.pace(source);
  if (!pace.keeps_order || held.units.empty()) return true;
  Seconds left_s = std::max(held.known_s - held.accounted_s, held.running ? now - held.running_since : 0);
  if (held.finished > 0 && (held.has_unknown || held.accounted_s > held.known_s)) {
    left_s =
        std::max(left_s, held.accounted_s * static_cast<double>(held.unfinished) / static_cast<double>(held.finished));
  }
  const auto furthest = furthest_.find({source, idle});
  const bool goes_back = furthest != furthest_.end() && furthest->second > held.units.back();
  return left_s > (goes_back ? std::max(2 * pace.restart_s(), shortest_worth_going_back_s) : shortest_worth_dividing_s);
}

std::optional<LeaseId> Leases::to_recall_for(AgentId agent, Seconds now) {
  if (run_.is_stopped()) return std::nullopt;
  for (const RequirementClassId class_id : run_.backlog.classes_of(agent)) {
    Recalls& recalls = recalls_[class_id];
    if (recalls.asked) continue;
    std::size_t most = 1;
    for (const LeaseId id : recalls.candidates) {
      const Granted& held = leases_.at(id);
      if (held.unfinished <= most || !run_.backlog.can_serve(held.lane, agent) || run_.backlog.is_waiting(held.lane))
        continue;
      if (!is_worth_dividing(held, agent, now)) continue;
      most = held.unfinished;
      recalls.asked = id;
    }
    if (recalls.asked) return recalls.asked;
  }
  return std::nullopt;
}

std::optional<SourceId> Leases::to_list_ahead_on(AgentId agent) {
  for (auto& [id, held] : leases_) {
    const LaneTerms& terms = run_.backlog.terms(held.lane);
    if (!terms.discovery || !run_.backlog.can_serve(held.lane, agent)) continue;
    if (held.listing_ahead + 1 >= run_.discovery.expected_agents(terms.source)) continue;
    ++held.listing_ahead;
    return terms.source;
  }
  return std::nullopt;
}

void Leases::forget_recall(LeaseId id) {
  Recalls& recalls = recalls_[run_.backlog.terms(leases_.at(id).lane).requirement_class];
  if (recalls.asked == id) recalls.asked.reset();
}

void Leases::receive(TestsFound found, Seconds /*now*/) {
  TestsFound& all = leases_.at(found.lease).found;
  all.one_at_a_time = found.one_at_a_time;
  all.start_up_s = found.start_up_s;
  all.digest = found.digest;
  all.filtered = found.filtered;
  all.unlisted = found.unlisted;
  if (all.tests.size() + found.tests.size() > most_tests_in_a_run) return run_.discovery.refuse();
  all.tests.insert(all.tests.end(), std::make_move_iterator(found.tests.begin()),
                   std::make_move_iterator(found.tests.end()));
}

void Leases::receive(const TestStarted& started, Seconds now) {
  Granted& held = leases_.at(started.lease);
  if (holds(started.lease, started.test)) {
    held.running = started.test;
  } else if (run_.backlog.terms(held.lane).unlisted) {
    held.running_unlisted = started.unlisted_name;
  } else {
    return;
  }
  held.running_since = now;
}

void Leases::enter_unlisted(TestEnded& ended) {
  Granted& held = leases_.at(ended.lease);
  if (!run_.backlog.terms(held.lane).unlisted) return;
  const TestId test = run_.discovery.add_unlisted(held.lane, std::move(*ended.unlisted));
  unlisted_[std::exchange(ended.test, test)] = test;
  run_.ledger[test].lease = ended.lease;
  ++held.unfinished;
  held.running_unlisted.clear();
}

std::optional<TestId> Leases::id_in_run(TestId test) const {
  if (test < first_unlisted_test) return test;
  const auto found = unlisted_.find(test);
  return found != unlisted_.end() ? std::optional(found->second) : std::nullopt;
}

void Leases::receive(TestEnded ended, Seconds now) {
  if (ended.unlisted) enter_unlisted(ended);
  if (!holds(ended.lease, ended.test)) return;
  Granted& held = leases_.at(ended.lease);
  Ledger::Entry& entry = run_.ledger[ended.test];
  entry.lease = 0;
  --held.unfinished;
  ++held.finished;
  if (held.running == ended.test) held.running.reset();
  held.accounted_s += ended.attempt.duration_s + ended.attempt.setup_s;
  if (const std::optional<PinId> pin = run_.backlog.terms(held.lane).pin) run_.backlog.mark_used(*pin);
  if (ended.attempt.reused_from == 0) learn(held, entry, ended.attempt);

  verdicts_.receive(ended.test, held.agent, std::move(ended.attempt), now);
}

void Leases::learn(const Granted& held, const Ledger::Entry& entry, const Attempt& attempt) {
  Pace& pace = run_.backlog.pace(entry.source);
  pace.add_test(entry.group, attempt.duration_s, attempt.setup_s);
  if (std::has_single_bit(pace.samples(entry.group))) run_.backlog.reconsider(held.lane, entry.group);
  if (attempt.outcome == Outcome::passed && entry.expected_s && *entry.expected_s >= shortest_speed_sample_s) {
    double& slowness = run_.lab.fleet[held.agent].slowness;
    slowness += (std::clamp(attempt.duration_s / *entry.expected_s, 0.2, 5.0) - slowness) / 8;
  }
}

void Leases::receive(const TestsReturned& returned, Seconds /*now*/) {
  Granted& held = leases_.at(returned.lease);
  Recalls& recalls = recalls_[run_.backlog.terms(held.lane).requirement_class];
  if (recalls.asked == returned.lease) recalls.asked.reset();
  if (returned.tests.empty()) recalls.candidates.erase(returned.lease);
  run_.backlog.announce();

  std::set<UnitId> units;
  for (const TestId test : returned.tests) {
    if (holds(returned.lease, test)) units.insert(run_.ledger[test].unit);
  }
  Granted taken_back{.lane = held.lane};
  std::erase_if(held.units, [&](UnitId unit) {
    if (units.contains(unit)) taken_back.units.push_back(unit);
    return units.contains(unit);
  });
  for (const UnitId unit : units) {
    held.unfinished -= run_.units[unit].tests.size();
    for (const TestId test : run_.units[unit].tests) held.known_s -= run_.ledger[test].expected_s.value_or(0);
  }
  requeue(returned.lease, taken_back);
}

Leases::Granted Leases::release(LeaseId id) {
  Granted held = std::move(leases_.extract(id).mapped());
  due_sum_ = leases_.empty() ? 0 : due_sum_ - held.due_at;
  const LaneTerms& terms = run_.backlog.terms(held.lane);
  Recalls& recalls = recalls_[terms.requirement_class];
  recalls.candidates.erase(id);
  if (recalls.asked == id) {
    recalls.asked.reset();
    run_.backlog.announce();
  }
  if (terms.avoid || terms.suspect) run_.backlog.announce();
  return held;
}

void Leases::requeue(LeaseId id, const Granted& held) {
  const LaneTerms& terms = run_.backlog.terms(held.lane);
  for (auto unit = held.units.rbegin(); unit != held.units.rend(); ++unit) {
    auto& tests = run_.units[*unit].tests;
    tests.erase(std::ranges::remove_if(tests, [&](TestId test) { return !holds(id, test); }).begin(), tests.end());
    for (const TestId test : tests) run_.ledger[test].lease = 0;
    verdicts_.count_handed_out(held.lane, -static_cast<std::ptrdiff_t>(tests.size()));
    if (!run_.is_stopped()) run_.units.rewind(*unit);
    if (terms.discovery || !tests.empty()) run_.units.put_back(*unit);
  }
}

void Leases::receive(const LeaseEnded& ended, Seconds now) {
  Granted held = release(ended.lease);
  const LaneTerms& terms = run_.backlog.terms(held.lane);
  Pace& pace = run_.backlog.pace(terms.source);
  const Seconds idle_s = now - held.granted_at - ended.preparing_s - held.accounted_s;
  if (run_.is_stopped() || run_.discovery.is_refused()) return;
  if (ended.handed_back && ended.unable.empty()) {
    if (!ended.unstarted) weigh_loss(ended.lease, held, Loss::handed_back);
    requeue(ended.lease, held);
  } else if (!terms.discovery && !held.found.digest.empty()) {
    const Problem problem =
        run_.discovery.disagreement(terms.source, run_.lab.fleet[held.agent].profile.name, held.found.tests);
    run_.ledger.report(problem);
    agent_wait_.exclude(terms.source, held.agent, problem);
    requeue(ended.lease, held);

  } else if (held.adopted && ended.unable.empty()) {
    // The agent may have told an earlier controller why it ran no more, such as that it lists other tests.
    requeue(ended.lease, held);
  } else if (!ended.unable.empty() || held.unfinished > 0) {
    const std::string& agent = run_.lab.fleet[held.agent].profile.name;
    const std::string why = ended.unable.empty() ? "it ended a lease without reporting every test" : ended.unable;
    const std::string& title = run_.discovery.source(terms.source).title;
    const Severity severity = ended.handed_back ? Severity::incomplete : Severity::failure;
    agent_wait_.exclude(terms.source, held.agent, {severity, title, why, ended.output, agent});
    requeue(ended.lease, held);
    if (run_.backlog.has_candidate(held.lane)) {
      run_.ledger.report({Severity::note, title, fmt::format("{} is left out: {}", agent, why), ended.output, agent});
    }
  } else if (held.found.unlisted && terms.discovery && !terms.unlisted &&
             run_.discovery.may_skip_listing(terms.source)) {
    run_.units.add_unlisted_run(terms, *held.found.unlisted);
  } else if (terms.discovery) {
    run_.discovery.listed({.source = terms.source,
                           .tests = std::move(held.found.tests),
                           .one_at_a_time = held.found.one_at_a_time,
                           .digest = held.found.digest,
                           .agent = run_.lab.fleet[held.agent].profile.name,
                           .filtered = held.found.filtered});
    // Listing starts a host too, so it is a first measure of that cost.
    pace.add_lease(std::max(idle_s, held.found.start_up_s), 0);
  } else {
    pace.add_lease(idle_s, held.units.size());
    if (pace.keeps_order && !held.units.empty()) {
      UnitId& furthest = furthest_[{terms.source, held.agent}];
      furthest = std::max(furthest, held.units.back());
    }
    run_.backlog.reconsider(held.lane, 0);
  }
}

void Leases::lose(LeaseId id, Loss loss) {
  const Granted held = release(id);
  if (loss != Loss::never_arrived) weigh_loss(id, held, loss);
  requeue(id, held);
}

void Leases::weigh_loss(LeaseId id, const Granted& held, Loss loss) {
  const auto give_up = [&](TestId test, Outcome outcome, const std::string& reason) {
    run_.ledger[test].lease = 0;
    run_.units.settle_as(test, weightier(outcome, run_.ledger[test].outcome), reason);
  };
  const LaneTerms& terms = run_.backlog.terms(held.lane);
  if (terms.discovery && loss == Loss::died && ++run_.units[held.units.front()].interruptions >= most_interruptions) {
    run_.ledger.report(
        {Severity::failure, run_.discovery.source(terms.source).title, "the agents that listed its tests kept dying"});
    run_.stop("agents kept dying");
  }
  std::size_t suspects = 0;
  Seconds due_in_s = 0;
  for (const UnitId unit : held.units) {
    const auto& tests = run_.units[unit].tests;
    const auto first = std::ranges::find_if(tests, [&](TestId test) { return holds(id, test); });
    if (first == tests.end()) continue;
    const TestId test = held.running && run_.ledger[*held.running].unit == unit ? *held.running : *first;
    if (loss == Loss::died && terms.suspect) {
      give_up(test, Outcome::crashed, "two agents died while they ran it");
    } else if (suspects == 0 && ++run_.units[unit].interruptions >= most_interruptions) {
      give_up(test, Outcome::not_run,
              fmt::format("it was interrupted {} times by trouble with its agent", most_interruptions));
    }
    if (loss != Loss::died) return;
    run_.units.make_suspect(unit);
    // The first may have been at its very end.
    if (suspects > 0)
      due_in_s += run_.ledger[test].expected_s.value_or(run_.backlog.pace(terms.source).guess(run_.ledger[test].group));
    if (++suspects == most_suspects || due_in_s > unreported_s) return;
  }
}

}  // namespace muster
