#include "core/scheduler.h"

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "core/run.h"

namespace muster {

Scheduler::Scheduler(bool private_lab) : private_lab_(private_lab) {}

Scheduler::~Scheduler() = default;

AgentId Scheduler::set_agent(AgentProfile profile, Seconds now) {
  const auto [known, is_new] = agent_ids_.try_emplace(profile.name, static_cast<AgentId>(fleet_.size()));
  if (is_new) fleet_.emplace_back();
  const AgentId agent = known->second;
  fleet_[agent].profile = std::move(profile);
  fleet_[agent].removed = false;
  agent_changed(agent, now);
  return agent;
}

void Scheduler::agent_connected(AgentId agent, Seconds now) {
  fleet_[agent].connected = true;
  agent_changed(agent, now);
}

void Scheduler::agent_lost(AgentId agent, Seconds now) {
  fleet_[agent].connected = false;
  std::set<LeaseId> lost;
  for (const auto& [id, holding] : leases_) {
    if (holding.holder.agent == agent) lost.insert(id);
  }
  for (const LeaseId id : lost) {
    runs_.at(leases_.at(id).holder.run).run->lease_lost(id);
    release(id);
  }
  for (auto& [id, live] : runs_) {
    live.open_on.erase(agent);
    live.run->backlog().agent_lost(agent);
  }
  agent_changed(agent, now);
}

void Scheduler::remove_agent(AgentId agent) { fleet_[agent].removed = true; }

std::optional<AgentId> Scheduler::find_agent(const std::string& name) const {
  const auto known = agent_ids_.find(name);
  if (known == agent_ids_.end() || fleet_[known->second].removed) return std::nullopt;
  return known->second;
}

void Scheduler::agent_changed(AgentId agent, Seconds now) {
  for (auto& [id, live] : runs_) live.run->backlog().rematch(agent);
  advance(agent, now);
}

void Scheduler::submit(Submission submission, Seconds now) {
  const RunId id = submission.id;
  LiveRun live{.user = submission.user};
  live.run = std::make_unique<Run>(std::move(submission), fleet_, private_lab_, now);
  runs_.emplace(id, std::move(live));
  advance(std::nullopt, now);
}

bool Scheduler::cancel(RunId run, const std::string& reason, Seconds now) {
  const auto live = runs_.find(run);
  if (live == runs_.end()) return false;
  live->second.run->stop(reason, true);
  offer_to_all_ = true;  // It may have been holding an agent back for a wide test.
  advance(std::nullopt, now);
  return true;
}

void Scheduler::receive(AgentId agent, std::vector<Report> reports, Seconds now) {
  for (Report& report : reports) receive(agent, std::move(report), now);
  advance(agent, now);
}

void Scheduler::receive(AgentId agent, Report report, Seconds now) {
  const auto leased = [&](LeaseId lease) -> Run* {
    const auto holding = leases_.find(lease);
    if (holding == leases_.end() || holding->second.holder.agent != agent) return nullptr;
    return runs_.at(holding->second.holder.run).run.get();
  };
  const auto opened = [&](RunId run) -> LiveRun* {
    const auto live = runs_.find(run);
    return live != runs_.end() && live->second.open_on.contains(agent) ? &live->second : nullptr;
  };
  std::visit(Overloaded{[&](TestStarted& started) {
                          if (Run* run = leased(started.lease)) run->receive(started, now);
                        },
                        [&](LeaseEnded& ended) {
                          if (Run* run = leased(ended.lease)) {
                            run->receive(ended, now);
                            release(ended.lease);
                          }
                        },
                        [&](ProblemSeen& seen) {
                          seen.problem.agent = fleet_[agent].profile.name;
                          if (LiveRun* live = opened(seen.run)) live->run->ledger().report(std::move(seen.problem));
                        },
                        [&](ArtifactSaved& saved) {
                          if (LiveRun* live = opened(saved.run)) live->run->ledger().publish(std::move(saved.artifact));
                        },
                        [&](RunClosed& closed) {
                          LiveRun* live = opened(closed.run);
                          if (live != nullptr && live->closing) live->open_on.erase(agent);
                        },
                        [&](auto& about_lease) {
                          if (Run* run = leased(about_lease.lease)) run->receive(std::move(about_lease));
                        }},
             report);
}

void Scheduler::release(LeaseId lease) {
  const Holding holding = std::move(leases_.extract(lease).mapped());
  LiveRun& live = runs_.at(holding.holder.run);
  fleet_[holding.holder.agent].used_slots -= holding.slots;
  live.share.slots -= holding.slots;
  users_[live.user].slots -= holding.slots;
  locks_.release(holding.locks, holding.holder);
  offer_to_all_ |= !holding.locks.empty();
}

void Scheduler::tick(Seconds now) {
  offer_to_all_ = !runs_.empty();  // An agent may have been held back for a wide test that another has since taken.
  advance(std::nullopt, now);
}

void Scheduler::advance(std::optional<AgentId> freed, Seconds now) {
  if (freed) idle_.insert(*freed);
  // Handing work out can settle tests and so release more, hence the loop.
  for (bool first = true;; first = false) {
    bool news = std::exchange(offer_to_all_, false);
    for (auto& [id, live] : runs_) {
      live.run->review(now);
      news |= live.run->backlog().take_news();
    }
    if (news) {
      dispatch({idle_.begin(), idle_.end()}, now);
    } else if (first && freed) {
      dispatch({*freed}, now);
    } else {
      break;
    }
  }
  for (auto entry = runs_.begin(); entry != runs_.end();) {
    auto& [id, live] = *entry;
    if (live.run->is_done()) close(id, live);
    if (!live.closing || !live.open_on.empty() || live.share.slots > 0) {
      ++entry;
      continue;
    }
    std::vector<History> results = live.run->finish(now);
    effects_.updates.push_back({id, live.run->ledger().take_events(), std::move(results)});
    entry = runs_.erase(entry);
  }
}

void Scheduler::dispatch(std::vector<AgentId> agents, Seconds now) {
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
  std::vector<std::pair<const RunId, LiveRun>*> order;
  for (auto& entry : runs_) {
    if (!entry.second.run->is_done()) order.push_back(&entry);
  }
  std::ranges::stable_sort(order, {}, [&](const auto* entry) {
    const LiveRun& live = entry->second;
    return std::tuple(-std::int64_t{live.run->plan().priority}, users_[live.user], live.share);
  });
  for (auto* entry : order) {
    const Offer result = offer(entry->first, entry->second, agent, now);
    if (result != Offer::declined) return result == Offer::taken;
  }
  for (auto* entry : order) {
    if (const std::optional<LeaseId> lease = entry->second.run->lease_to_recall(agent)) {
      effects_.orders.emplace_back(leases_.at(*lease).holder.agent, Recall{*lease});
      break;
    }
  }
  return false;
}

Scheduler::Offer Scheduler::offer(RunId id, LiveRun& live, AgentId agent, Seconds now) {
  Member& member = fleet_[agent];
  Backlog& backlog = live.run->backlog();
  std::set<LaneId> passed_over;
  while (const std::optional<LaneId> lane = backlog.choose(agent, locks_, passed_over)) {
    const LaneTerms& terms = backlog.terms(*lane);
    const std::uint32_t slots = terms.alone ? member.profile.slots : std::clamp(terms.slots, 1U, member.profile.slots);
    // Filling the free slots with narrow tests would keep a wide one waiting for ever.
    if (member.used_slots + slots > member.profile.slots) return Offer::reserved;
    std::optional<Lease> lease = live.run->grant(last_lease_ + 1, *lane, agent, now);
    if (!lease) {
      passed_over.insert(*lane);
      continue;
    }
    lease->slots = slots;
    lease->agent_slots = member.profile.slots;
    leases_.emplace(++last_lease_, Holding{{id, agent}, slots, terms.locks});
    locks_.acquire(terms.locks, {id, agent});
    member.used_slots += slots;
    for (Share* share : {&live.share, &users_[live.user]}) *share = {share->slots + slots, last_lease_};
    if (live.open_on.insert(agent).second) {
      const Plan& plan = live.run->plan();
      OpenRun open{id, {.suites = plan.suites, .manifest = plan.manifest, .shipped_roots = plan.shipped_roots}};
      for (Suite& suite : open.plan.suites) suite.tests.clear();
      effects_.orders.emplace_back(agent, std::move(open));
    }
    effects_.orders.emplace_back(agent, std::move(*lease));
    return Offer::taken;
  }
  return Offer::declined;
}

void Scheduler::close(RunId id, LiveRun& live) {
  const bool abort = live.run->is_stopped();
  if (live.closing && live.aborting == abort) return;
  live.closing = true;
  live.aborting = abort;
  for (const AgentId agent : live.open_on) effects_.orders.emplace_back(agent, CloseRun{id, abort});
}

Effects Scheduler::take_effects() {
  for (auto& [id, live] : runs_) {
    std::vector<RunEvent> events = live.run->ledger().take_events();
    if (!events.empty()) effects_.updates.push_back({id, std::move(events)});
  }
  return std::exchange(effects_, {});
}

std::optional<Progress> Scheduler::progress(RunId run, Seconds now) const {
  const auto live = runs_.find(run);
  return live == runs_.end() ? std::nullopt : std::optional(live->second.run->progress(now));
}

}  // namespace muster
