// The Scheduler's runs, and the sharing of slots and locks among them.

#include <algorithm>
#include <cmath>

#include "scheduling/fleet/live_run.h"

namespace muster {

Scheduler::Scheduler(Options options) : private_lab_(options.private_lab), last_lease_(LeaseId{options.epoch} << 32U) {}

Scheduler::~Scheduler() = default;

void Scheduler::submit(Submission submission, Seconds now) {
  if (submission.plan.load) {
    const RunId id = submission.id;
    loads_.emplace(id, std::make_unique<LoadRun>(std::move(submission), fleet_, pools_, effects_.orders, now));
    return advance(std::nullopt, now);
  }
  auto live = std::make_unique<LiveRun>(submission, *this, now);
  if (submission.resumed || !awaited_.empty()) live->run.expect_agents();
  runs_.emplace(submission.id, std::move(live));
  advance(std::nullopt, now);
}

bool Scheduler::cancel(RunId run, const std::string& reason, Seconds now) {
  if (loads_.contains(run)) {
    loads_.at(run)->cancel(reason);
    advance(std::nullopt, now);
    return true;
  }
  const auto live = runs_.find(run);
  if (live == runs_.end()) return false;
  live->second->run.stop(reason, true);
  offer_to_all_ = true;  // It may have been holding an agent back for a wide test.
  advance(std::nullopt, now);
  return true;
}

void Scheduler::committed(std::uint64_t serial, Seconds now) {
  const bool awaited =
      std::ranges::any_of(runs_, [&](const auto& live) { return live.second->needs_commit > committed_; });
  committed_ = std::max(committed_, serial);
  for (; !receipts_.empty() && receipts_.front().serial <= committed_; receipts_.pop_front()) {
    const Receipt& receipt = receipts_.front();
    if (contacts_[receipt.agent].session == receipt.session)
      effects_.orders.emplace_back(receipt.agent, Acknowledge{receipt.number});
  }
  if (!awaited) return;
  offer_to_all_ = true;
  advance(std::nullopt, now);
}

void Scheduler::tick(Seconds now) {
  if (!private_lab_) expire_agents(now);
  for (AgentId agent = 0; agent < fleet_.size(); ++agent) {
    if (fleet_[agent].draining) close_unneeded_runs_on(agent);
  }
  offer_to_all_ = !runs_.empty();  // An agent may have been held back for a wide test that another has since taken.
  advance(std::nullopt, now);
}

void Scheduler::hold(LeaseId lease, Holding holding) {
  fleet_[holding.holder.agent].used_slots += holding.slots;
  ++fleet_[holding.holder.agent].leases_held;
  contacts_[holding.holder.agent].leases.insert(lease);
  locks_.acquire(holding.locks, holding.holder);
  if (!holding.revoked) {
    LiveRun& live = *runs_.at(holding.holder.run);
    ++live.leases;
    for (Share* share : {&live.share, &users_[live.user]}) *share = {share->slots + holding.slots, last_lease_};
  }
  leases_.emplace(lease, std::move(holding));
}

void Scheduler::release(LeaseId lease) {
  const Holding holding = std::move(leases_.extract(lease).mapped());
  fleet_[holding.holder.agent].used_slots -= holding.slots;
  contacts_[holding.holder.agent].leases.erase(lease);
  locks_.release(holding.locks, holding.holder);
  offer_to_all_ |= !holding.locks.empty();
  if (holding.revoked) return;
  LiveRun& live = *runs_.at(holding.holder.run);
  --live.leases;
  live.share.slots -= holding.slots;
  users_[live.user].slots -= holding.slots;
}

/// Says whether the run has new work for agents.
bool Scheduler::step(LiveRun& live, Seconds now) {
  const auto is_held_up = [&] {
    if (live.run.ledger().has_checkpoints()) live.needs_commit = serial_;
    return live.needs_commit > committed_;
  };
  if (live.run.is_paused()) {
    if (!awaited_.empty()) return false;
    for (AgentId agent = 0; agent < fleet_.size(); ++agent) {
      if (live.lifecycle.is_open_on(agent)) continue;
      live.lifecycle.gone_from(agent);
      live.run.backlog().agent_lost(agent);
    }
    live.run.unpause();
  }
  live.run.review(now);
  if (is_held_up()) return false;
  const bool was_done = live.run.is_done();
  live.lifecycle.advance(live.leases > 0, now);
  if (is_held_up()) return false;
  return live.run.backlog().take_news() || live.run.is_done() != was_done;
}

void Scheduler::advance_loads(Seconds now) {
  for (auto entry = loads_.begin(); entry != loads_.end();) {
    LoadRun& load = *entry->second;
    load.advance(now);
    if (!load.is_over()) {
      ++entry;
      continue;
    }
    effects_.updates.push_back({entry->first, load.take_events()});
    entry = loads_.erase(entry);
    for (AgentId agent = 0; agent < fleet_.size(); ++agent) idle_.insert(agent);
    offer_to_all_ = true;
  }
}

void Scheduler::advance(std::optional<AgentId> freed, Seconds now) {
  advance_loads(now);
  if (freed) idle_.insert(*freed);
  // Handing work out can settle tests and so release more, hence the loop.
  for (bool first = true;; first = false) {
    bool news = std::exchange(offer_to_all_, false);
    for (auto& [id, live] : runs_) news |= step(*live, now);
    if (news) {
      dispatch({idle_.begin(), idle_.end()}, now);
    } else if (first && freed) {
      dispatch({*freed}, now);
    } else {
      break;
    }
  }
  std::erase_if(runs_, [&](const auto& entry) {
    LiveRun& live = *entry.second;
    if (!live.lifecycle.is_over()) return false;
    std::vector<History> results = live.run.finish(now);
    Ledger& ledger = live.run.ledger();
    effects_.updates.push_back({live.id, ledger.take_events(), std::move(results), {}, ledger.account().totals()});
    return true;
  });
}

void Scheduler::dispatch(std::vector<AgentId> agents, Seconds now) {
  // Fixed agents are filled first, so that those of pools fall idle and leave.
  std::vector<AgentId> pooled;
  std::erase_if(agents, [&](AgentId agent) {
    if (fleet_[agent].profile.pool.empty()) return false;
    pooled.push_back(agent);
    return true;
  });
  deal(std::move(agents), now);
  deal(std::move(pooled), now);
}

void Scheduler::deal(std::vector<AgentId> agents, Seconds now) {
  // The longest work comes first, so it goes to the fastest agents. One lease each in turn spreads a small run.
  std::ranges::stable_sort(agents, {}, [&](AgentId agent) {
    return std::pair(std::lround(std::log2(fleet_[agent].slowness) * 2), fleet_[agent].used_slots);
  });
  while (!agents.empty()) {
    std::erase_if(agents, [&](AgentId agent) {
      if (fleet_[agent].has_free_slot()) return !give_work(agent, now);
      idle_.erase(agent);
      return true;
    });
  }
}

bool Scheduler::give_work(AgentId agent, Seconds now) {
  // The highest priority first; then the user, and the run, that holds least and has waited longest.
  std::vector<LiveRun*> order;
  for (auto& [id, live] : runs_) {
    if (fleet_[agent].draining && !live->lifecycle.needs(agent)) continue;
    if (!live->run.is_done() && live->needs_commit <= committed_ && live->lifecycle.may_test_on(agent))
      order.push_back(live.get());
  }
  std::ranges::stable_sort(order, {}, [&](const LiveRun* live) {
    return std::tuple(-std::int64_t{live->run.plan().priority}, users_[live->user], live->share);
  });
  for (LiveRun* live : order) {
    const Offer result = offer(*live, agent, now);
    if (result != Offer::declined) return result == Offer::taken;
  }
  for (LiveRun* live : order) {
    if (const std::optional<LeaseId> lease = live->run.lease_to_recall(agent)) {
      effects_.orders.emplace_back(leases_.at(*lease).holder.agent, Recall{*lease});
      break;
    }
  }
  return false;
}

Scheduler::Offer Scheduler::offer(LiveRun& live, AgentId agent, Seconds now) {
  const AgentState& member = fleet_[agent];
  Backlog& backlog = live.run.backlog();
  std::set<LaneId> passed_over;
  while (const std::optional<LaneId> lane = backlog.choose(agent, locks_, passed_over)) {
    const LaneTerms& terms = backlog.terms(*lane);
    const std::uint32_t slots = terms.alone ? member.profile.slots : std::clamp(terms.slots, 1U, member.profile.slots);
    // Filling the free slots with narrow tests would keep a wide one waiting for ever.
    if (member.used_slots + slots > member.profile.slots) return Offer::reserved;
    const bool may_be_locked = !terms.locks.empty() && !awaited_.empty();
    std::optional<Lease> lease = may_be_locked ? std::nullopt : live.run.grant(last_lease_ + 1, *lane, agent, now);
    if (!lease) {
      passed_over.insert(*lane);
      continue;
    }
    hold(++last_lease_, {{live.id, agent}, slots, terms.locks});
    lease->slots = slots;
    lease->agent_slots = member.profile.slots;
    lease->locks = terms.locks;
    lease->variables = live.lifecycle.variables();
    live.lifecycle.open_on(agent);
    effects_.orders.emplace_back(agent, std::move(*lease));
    return Offer::taken;
  }
  return Offer::declined;
}

Effects Scheduler::take_effects() {
  for (auto& [id, live] : runs_) {
    Ledger& ledger = live->run.ledger();
    if (ledger.has_checkpoints()) live->needs_commit = serial_;
    RunUpdate update{.run = id,
                     .events = ledger.take_events(),
                     .checkpoints = ledger.take_checkpoints(),
                     .totals = ledger.account().totals()};
    if (!update.events.empty() || !update.checkpoints.empty()) effects_.updates.push_back(std::move(update));
  }
  for (auto& [id, load] : loads_) {
    if (std::vector<RunEvent> events = load->take_events(); !events.empty())
      effects_.updates.push_back({id, std::move(events)});
  }
  if (!effects_.updates.empty() || (!receipts_.empty() && receipts_.back().serial == serial_))
    effects_.serial = serial_++;
  return std::exchange(effects_, {});
}

std::optional<Progress> Scheduler::progress(RunId run, Seconds now) const {
  if (loads_.contains(run)) return loads_.at(run)->progress(now);
  const auto live = runs_.find(run);
  return live == runs_.end()
             ? std::nullopt
             : std::optional(live->second->run.progress(now, locks_, live->second->lifecycle.is_ready()));
}

std::vector<TestAtWork> Scheduler::tests_at_work(Seconds now) const {
  std::vector<TestAtWork> tests;
  for (const auto& [id, live] : runs_) {
    for (RunningTest& test : live->run.running_tests(now))
      tests.push_back({id, live->run.ledger()[test.test].test.name, std::move(test)});
  }
  return tests;
}

bool Scheduler::is_open_on(RunId run, AgentId agent) const {
  if (loads_.contains(run)) return loads_.at(run)->is_open_on(agent);
  const auto live = runs_.find(run);
  return live != runs_.end() && live->second->lifecycle.is_open_on(agent);
}

}  // namespace muster
