#include "scheduling/fleet/scheduler.h"

#include <algorithm>
#include <type_traits>

namespace muster {

Scheduler::Scheduler(Options options)
    : make_load_run_(std::move(options.make_load_run)),
      lab_{options.private_lab, options.times},
      dispatcher_(lab_, holdings_, test_runs_, options.epoch) {}

void Scheduler::submit(Submission submission, Seconds now) {
  const RunId id = submission.id;
  if (submission.plan.load) {
    runs_.emplace(id, make_load_run_(std::move(submission), lab_, now));
  } else {
    auto run = std::make_unique<Run>(submission, lab_, holdings_.locks(), now);
    test_runs_.emplace(id, run.get());
    runs_.emplace(id, std::move(run));
  }
  advance(std::nullopt, now);
}

bool Scheduler::cancel(RunId run, const std::string& reason, Seconds now) {
  if (!runs_.contains(run)) return false;
  runs_.at(run)->cancel(reason);
  offer_to_all_ = true;  // It may have been holding an agent back for a wide test.
  advance(std::nullopt, now);
  return true;
}

void Scheduler::supply_secrets(RunId run, StringMap secrets, Seconds now) {
  if (test_runs_.contains(run)) test_runs_.at(run)->supply_secrets(std::move(secrets));
  advance(std::nullopt, now);
}

void Scheduler::committed(std::uint64_t serial, Seconds now) {
  const bool awaited = std::ranges::any_of(test_runs_, [](const auto& entry) { return entry.second->awaits_commit(); });
  lab_.committed = std::max(lab_.committed, serial);
  sessions_.acknowledge_committed();
  if (!awaited) return;
  offer_to_all_ = true;
  advance(std::nullopt, now);
}

void Scheduler::tick(Seconds now) {
  for (const auto& [agent, loss, is_final] :
       lab_.is_private ? std::vector<AgentSessions::Expiry>() : sessions_.expire(now)) {
    if (is_final) {
      lose(agent, loss);
    } else {
      take_back(agent, loss, false);
    }
  }
  for (AgentId agent = 0; agent < lab_.fleet.size(); ++agent) {
    if (lab_.fleet[agent].draining) close_runs_on(agent);
  }
  offer_to_all_ = !runs_.empty();  // An agent may have been held back for a wide test that another has since taken.
  advance(std::nullopt, now);
}

void Scheduler::advance(std::optional<AgentId> freed, Seconds now) {
  if (freed) dispatcher_.mark_idle(*freed);
  // Handing work out can settle tests and so release more, hence the loop.
  for (bool first = true;; first = false) {
    bool news = std::exchange(offer_to_all_, false);
    for (auto& [id, run] : runs_) news |= run->advance(now);
    news |= end_runs_that_are_over();
    if (news) {
      dispatcher_.dispatch_to_all(now);
    } else if (first && freed) {
      dispatcher_.dispatch_to(*freed, now);
    } else {
      break;
    }
  }
}

bool Scheduler::end_runs_that_are_over() {
  const auto end = [&](const auto& entry) {
    if (!entry.second->is_over()) return false;
    effects_.updates.push_back(entry.second->take_update());
    test_runs_.erase(entry.first);
    holdings_.forget(entry.first);
    return true;
  };
  if (std::erase_if(runs_, end) == 0) return false;
  // A load run had its agents to itself.
  for (AgentId agent = 0; agent < lab_.fleet.size(); ++agent) dispatcher_.mark_idle(agent);
  return true;
}

Effects Scheduler::take_effects() {
  for (auto& [id, run] : runs_) {
    RunUpdate update = run->take_update();
    if (!update.events.empty() || !update.checkpoints.empty()) effects_.updates.push_back(std::move(update));
  }
  if (!effects_.updates.empty() || sessions_.has_receipts_to_commit()) effects_.serial = lab_.serial++;
  effects_.orders = std::exchange(lab_.orders, {});
  return std::exchange(effects_, {});
}

AgentId Scheduler::set_agent(AgentProfile profile, Seconds now) {
  const AgentId agent =
      sessions_.set(std::move(profile), runs_.empty() ? std::nullopt : std::optional(runs_.begin()->first));
  rematch(agent);
  advance(agent, now);
  return agent;
}

void Scheduler::remove_agent(AgentId agent, Seconds now) {
  lose(agent, Loss::handed_back);
  sessions_.remove(agent, runs_.empty() ? 0 : runs_.rbegin()->first);
  advance(std::nullopt, now);
}

void Scheduler::rematch(AgentId agent) {
  for (auto& [id, run] : test_runs_) run->agent_changed(agent);
}

void Scheduler::drain(AgentId agent, Seconds now) {
  lab_.fleet[agent].draining = true;
  close_runs_on(agent);
  advance(std::nullopt, now);
}

void Scheduler::close_runs_on(AgentId agent) {
  if (!holdings_.of(agent).empty()) return;
  for (auto& [id, run] : test_runs_) run->release(agent);
}

void Scheduler::await_agent(AgentId agent, Seconds now) { sessions_.await(agent, now); }

void Scheduler::agent_connected(AgentId agent, const Resumption& resumption, Seconds now) {
  if (sessions_.is_new_session(agent, resumption))
    take_back(agent, resumption.gave_up ? Loss::silent : Loss::died, true);
  sessions_.connect(agent, resumption, now);
  rematch(agent);
  reconcile_runs(agent, resumption);
  reconcile_leases(agent, resumption, now);
  offer_to_all_ = true;
}

void Scheduler::reconcile_runs(AgentId agent, const Resumption& resumption) {
  std::map<RunId, const HeldRun*> held;
  for (const HeldRun& run : resumption.runs) {
    if (!sessions_.has_received(agent, run.closed_in)) held[run.run] = &run;
  }
  for (auto& [id, run] : runs_) {
    if (run->agent_returned(agent, held.contains(id) ? held[id] : nullptr)) held.erase(id);
  }
  for (const auto& [id, unwanted] : held) {
    lab_.orders.emplace_back(agent, AbortRun{id});
    lab_.orders.emplace_back(agent, CloseRun{id});
  }
}

void Scheduler::reconcile_leases(AgentId agent, const Resumption& resumption, Seconds now) {
  std::set<LeaseId> never_arrived = holdings_.of(agent);
  for (const HeldLease& lease : resumption.leases) {
    if (sessions_.has_received(agent, lease.ended_in)) continue;
    never_arrived.erase(lease.id);
    Run* run = test_runs_.contains(lease.run) ? test_runs_.at(lease.run) : nullptr;
    if (holdings_.find(lease.id) == nullptr) {
      const bool adopted = run != nullptr && run->leases().adopt(lease, agent, now);
      holdings_.add(lease.id, {{lease.run, agent}, adopted ? run->user() : "", lease.slots, lease.locks, !adopted});
    }
    const Holdings::Holding& holding = *holdings_.find(lease.id);
    if (holding.revoked || holding.holder.agent != agent) {
      lab_.orders.emplace_back(agent, Revoke{lease.id});
    } else {
      test_runs_.at(holding.holder.run)->leases().forget_recall(lease.id);
    }
  }
  for (const LeaseId lease : never_arrived) lose_lease(lease, Loss::never_arrived);
}

void Scheduler::agent_disconnected(AgentId agent, Seconds now) {
  if (!lab_.fleet[agent].connected) return;
  sessions_.disconnect(agent, now);
  rematch(agent);
  if (lab_.is_private) lose(agent, Loss::died);
  advance(std::nullopt, now);
}

void Scheduler::release(LeaseId lease) { offer_to_all_ |= !holdings_.remove(lease).locks.empty(); }

void Scheduler::lose_lease(LeaseId lease, Loss loss) {
  const Holdings::Holding& holding = *holdings_.find(lease);
  if (!holding.revoked) test_runs_.at(holding.holder.run)->leases().lose(lease, loss);
  release(lease);
}

void Scheduler::take_back(AgentId agent, Loss loss, bool with_locks) {
  // What had not started is no suspect, and has not been interrupted.
  for (const LeaseId lease : holdings_.waiting_on(agent)) lose_lease(lease, Loss::never_arrived);
  for (const LeaseId lease : std::set(holdings_.of(agent))) {
    if (with_locks || holdings_.find(lease)->locks.empty()) lose_lease(lease, loss);
  }
  for (auto& [id, run] : runs_) run->agent_lost(agent, loss);
}

void Scheduler::lose(AgentId agent, Loss loss) {
  sessions_.lose(agent);
  rematch(agent);
  take_back(agent, loss, true);
  effects_.lost.push_back(agent);
  offer_to_all_ = true;
}

void Scheduler::set_pause(AgentId agent, std::string reason) {
  for (auto& [id, run] : test_runs_) {
    if (!reason.empty()) run->agent_paused(agent, reason);
  }
  lab_.fleet[agent].paused_because = std::move(reason);
}

void Scheduler::receive(AgentId agent, ReportBatch batch, Seconds now) {
  if (!lab_.fleet[agent].connected || !sessions_.receive(agent, batch, now)) return;
  lab_.fleet[agent].leases_ahead = std::min(batch.leases_ahead, most_leases_ahead);
  const bool changed = batch.paused_because != lab_.fleet[agent].paused_because;
  if (batch.number == 0) {
    if (changed || !batch.paused_because.empty()) set_pause(agent, std::move(batch.paused_because));
    for (auto& [id, run] : test_runs_) run->agent_heard(agent, now);
    if (lab_.awaited.erase(agent) == 0 && !changed) return;
    offer_to_all_ |= lab_.awaited.empty();
  } else {
    if (changed && !batch.paused_because.empty()) set_pause(agent, std::move(batch.paused_because));
    for (Report& report : batch.reports) receive_report(agent, std::move(report), now);
  }
  advance(agent, now);
}

void Scheduler::receive_report(AgentId agent, Report report, Seconds now) {
  const auto route = [&]<class Kind>(Kind& told) {
    if constexpr (requires { told.lease; }) {
      const LeaseId lease = told.lease;
      const Holdings::Holding* holding = holdings_.find(lease);
      if (holding == nullptr || holding->holder.agent != agent) return;
      if (!holding->revoked) test_runs_.at(holding->holder.run)->leases().receive(std::move(told), now);
      if (std::is_same_v<Kind, LeaseEnded>) release(lease);
    } else if constexpr (requires { told.run; }) {
      if (const auto run = runs_.find(told.run); run != runs_.end()) run->second->receive(agent, std::move(told));
    } else if (std::is_same_v<Kind, Leaving>) {
      lose(agent, Loss::handed_back);
    }
  };
  std::visit(route, report);
}

void Scheduler::set_pool(AgentPool pool) {
  const auto known = std::ranges::find(lab_.pools, pool.name, &AgentPool::name);
  (known == lab_.pools.end() ? lab_.pools.emplace_back() : *known) = std::move(pool);
}

std::uint32_t Scheduler::desired_in(const std::string& pool, Seconds now) const {
  std::vector<Demand> demands;
  for (const auto& [id, run] : runs_) run->add_demand(demands, now);
  const auto position = std::ranges::find(lab_.pools, pool, &AgentPool::name) - lab_.pools.begin();
  return desired_agents(std::move(demands), lab_.fleet, lab_.pools).at(static_cast<std::size_t>(position));
}

bool Scheduler::is_needed(AgentId agent) const {
  return !holdings_.of(agent).empty() || lab_.fleet[agent].reserved ||
         std::ranges::any_of(runs_, [&](const auto& entry) { return entry.second->needs(agent); });
}

std::optional<Progress> Scheduler::progress(RunId run, Seconds now) const {
  return runs_.contains(run) ? std::optional(runs_.at(run)->progress(now)) : std::nullopt;
}

std::vector<TestAtWork> Scheduler::tests_at_work(Seconds now) const {
  std::vector<TestAtWork> tests;
  for (const auto& [id, run] : test_runs_) run->add_tests_at_work(tests, now);
  return tests;
}

bool Scheduler::is_open_on(RunId run, AgentId agent) const {
  return runs_.contains(run) && runs_.at(run)->is_open_on(agent);
}

}  // namespace muster
