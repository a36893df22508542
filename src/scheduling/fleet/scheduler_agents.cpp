// The Scheduler's agents: what they report, and what becomes of their leases when they come and go.

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "protocol/lease_state.h"
#include "scheduling/fleet/live_run.h"

namespace muster {
namespace {

// An agent whose connection merely broke is back within this; one that was killed keeps its tests waiting no longer.
constexpr Seconds wait_for_redial_s = 1.5;
constexpr Seconds longest_normal_tick_s = 2;

}  // namespace

/// Pools' agents come and go without end, so a removed agent's number is used again once no run can remember it.
AgentId Scheduler::make_room() {
  for (AgentId agent = 0; loads_.empty() && agent < fleet_.size(); ++agent) {
    if (!fleet_[agent].removed || (!runs_.empty() && runs_.begin()->first <= contacts_[agent].last_known_to)) continue;
    agent_ids_.erase(fleet_[agent].profile.name);
    fleet_[agent] = {};
    contacts_[agent] = {};
    return agent;
  }
  fleet_.emplace_back();
  contacts_.emplace_back();
  return static_cast<AgentId>(fleet_.size() - 1);
}

AgentId Scheduler::set_agent(AgentProfile profile, Seconds now) {
  const auto known = agent_ids_.find(profile.name);
  const AgentId agent = known != agent_ids_.end() ? known->second : make_room();
  agent_ids_[profile.name] = agent;
  fleet_[agent].profile = std::move(profile);
  fleet_[agent].removed = false;
  rematch(agent);
  advance(agent, now);
  return agent;
}

void Scheduler::remove_agent(AgentId agent, Seconds now) {
  lose(agent, Loss::handed_back);
  fleet_[agent].removed = true;
  contacts_[agent].last_known_to = runs_.empty() ? 0 : runs_.rbegin()->first;
  advance(std::nullopt, now);
}

void Scheduler::rematch(AgentId agent) {
  for (auto& [id, live] : runs_) {
    if (!fleet_[agent].connected && !live->run.backlog().pools_of(agent).empty()) live->run.expect_agents();
    live->run.backlog().rematch(agent);
  }
}

void Scheduler::drain(AgentId agent, Seconds now) {
  fleet_[agent].draining = true;
  close_unneeded_runs_on(agent);
  advance(std::nullopt, now);
}

void Scheduler::close_unneeded_runs_on(AgentId agent) {
  if (!contacts_[agent].leases.empty()) return;
  for (auto& [id, live] : runs_) {
    if (live->lifecycle.is_open_on(agent) && !live->lifecycle.needs(agent)) live->lifecycle.close_on(agent);
  }
}

void Scheduler::await_agent(AgentId agent, Seconds now) {
  contacts_[agent] = {.heard_at = now, .present = true};
  awaited_.insert(agent);
}

void Scheduler::agent_connected(AgentId agent, const Resumption& resumption, Seconds now) {
  Contact& contact = contacts_[agent];
  if (contact.session != resumption.session) {
    take_back(agent, resumption.gave_up ? Loss::silent : Loss::died, true);
    contact.session = resumption.session;
    contact.received = 0;
  }
  contact.heard_at = now;
  contact.hung_up_at.reset();
  contact.present = true;
  fleet_[agent].connected = true;
  fleet_[agent].draining = false;
  fleet_[agent].paused_because =
      "it is catching up";  // Until its first new report batch, which follows the resent ones.
  rematch(agent);
  reconcile_runs(agent, resumption);
  reconcile_leases(agent, resumption, now);
  offer_to_all_ = true;
}

void Scheduler::reconcile_runs(AgentId agent, const Resumption& resumption) {
  // A load run cannot be resumed, so the agent is told below to drop it.
  for (auto& [id, load] : loads_) load->gone_from(agent);
  std::set<RunId> held;
  for (const HeldRun& run : resumption.runs) {
    if (run.closed_in != 0 && run.closed_in <= contacts_[agent].received) continue;
    held.insert(run.run);
    if (const auto live = runs_.find(run.run); live != runs_.end()) {
      live->second->lifecycle.found_on(agent, run.closing);
    } else {
      effects_.orders.emplace_back(agent, AbortRun{run.run});
      effects_.orders.emplace_back(agent, CloseRun{run.run});
    }
  }
  for (auto& [id, live] : runs_) {
    if (held.contains(id) || !live->lifecycle.is_open_on(agent)) continue;
    live->lifecycle.gone_from(agent);
    live->run.backlog().agent_lost(agent);
  }
}

void Scheduler::reconcile_leases(AgentId agent, const Resumption& resumption, Seconds now) {
  std::set<LeaseId> never_arrived = contacts_[agent].leases;
  for (const HeldLease& lease : resumption.leases) {
    if (lease.ended_in != 0 && lease.ended_in <= contacts_[agent].received) continue;
    never_arrived.erase(lease.id);
    if (!leases_.contains(lease.id)) {
      const auto live = runs_.find(lease.run);
      const bool adopted = live != runs_.end() && live->second->run.adopt(lease, agent, now);
      hold(lease.id, {{lease.run, agent}, lease.slots, lease.locks, !adopted});
    }
    const Holding& holding = leases_.at(lease.id);
    if (holding.revoked || holding.holder.agent != agent) {
      effects_.orders.emplace_back(agent, Revoke{lease.id});
    } else {
      runs_.at(holding.holder.run)->run.forget_recall(lease.id);
    }
  }
  for (const LeaseId lease : never_arrived) {
    const Holding& holding = leases_.at(lease);
    if (!holding.revoked) runs_.at(holding.holder.run)->run.lease_lost(lease, Loss::never_arrived);
    release(lease);
  }
}

void Scheduler::agent_disconnected(AgentId agent, Seconds now) {
  if (!fleet_[agent].connected) return;
  fleet_[agent].connected = false;
  contacts_[agent].hung_up_at = now;
  rematch(agent);
  if (private_lab_) lose(agent, Loss::died);
  advance(std::nullopt, now);
}

void Scheduler::take_back(AgentId agent, Loss loss, bool with_locks) {
  for (const LeaseId lease : std::set(contacts_[agent].leases)) {
    const Holding& holding = leases_.at(lease);
    if (!holding.locks.empty() && !with_locks) continue;
    if (!holding.revoked) runs_.at(holding.holder.run)->run.lease_lost(lease, loss);
    release(lease);
  }
  for (auto& [id, live] : runs_) {
    if (!live->lifecycle.is_open_on(agent)) continue;
    const std::string& name = fleet_[agent].profile.name;
    if (loss != Loss::handed_back)
      live->run.ledger().report({.severity = Severity::note, .message = name + " was lost", .agent = name});
    live->lifecycle.gone_from(agent);
    live->run.backlog().agent_lost(agent);
  }
}

void Scheduler::lose(AgentId agent, Loss loss) {
  fleet_[agent].connected = false;
  rematch(agent);
  take_back(agent, loss, true);
  contacts_[agent].present = false;
  contacts_[agent].hung_up_at.reset();
  awaited_.erase(agent);
  effects_.lost.push_back(agent);
  offer_to_all_ = true;
}

void Scheduler::expire_agents(Seconds now) {
  // Silence counts against an agent only while the controller itself was listening.
  const Seconds gap_s = now - std::exchange(ticked_at_, now).value_or(now);
  const Seconds deaf_s = gap_s > longest_normal_tick_s ? gap_s : 0;
  for (AgentId agent = 0; agent < contacts_.size(); ++agent) {
    Contact& contact = contacts_[agent];
    contact.heard_at = std::min(now, contact.heard_at + deaf_s);
    // One that hangs up after a long silence has given up on the controller; it did not die.
    const bool died = contact.hung_up_at && *contact.hung_up_at - contact.heard_at < 3 * heartbeat_s;
    if (contact.present && now > contact.heard_at + agent_is_lost_after_s) {
      lose(agent, died ? Loss::died : Loss::silent);
    } else if (contact.hung_up_at && now > *contact.hung_up_at + wait_for_redial_s) {
      take_back(agent, died ? Loss::died : Loss::silent, false);
    }
  }
}

void Scheduler::set_pause(AgentId agent, std::string reason) {
  const std::string& name = fleet_[agent].profile.name;
  for (auto& [id, live] : runs_) {
    if (reason.empty() || live->run.backlog().pools_of(agent).empty()) continue;
    live->run.ledger().report(
        {.severity = Severity::note, .message = fmt::format("{} takes no work: {}", name, reason), .agent = name});
  }
  fleet_[agent].paused_because = std::move(reason);
}

void Scheduler::receive(AgentId agent, ReportBatch report_batch, Seconds now) {
  Contact& contact = contacts_[agent];
  if (!fleet_[agent].connected) return;
  contact.heard_at = now;
  if (!private_lab_) effects_.orders.emplace_back(agent, Renew{report_batch.sent_at});
  const bool is_heartbeat = report_batch.number == 0;
  const bool changed = report_batch.paused_because != fleet_[agent].paused_because;
  if (is_heartbeat) {
    if (changed || !report_batch.paused_because.empty()) set_pause(agent, std::move(report_batch.paused_because));
    for (auto& [id, live] : runs_) live->lifecycle.heard_from(agent, now);
    if (awaited_.erase(agent) == 0 && !changed) return;
    offer_to_all_ |= awaited_.empty();
  } else {
    if (changed && !report_batch.paused_because.empty()) set_pause(agent, std::move(report_batch.paused_because));
    receipts_.push_back({serial_, agent, contact.session, report_batch.number});
    if (report_batch.number <= contact.received) return;
    contact.received = report_batch.number;
    for (Report& report : report_batch.reports) receive(agent, std::move(report), now);
  }
  advance(agent, now);
}

void Scheduler::receive(AgentId agent, Report report, Seconds now) {
  const auto leased = [&](LeaseId lease) -> Run* {
    const auto holding = leases_.find(lease);
    if (holding == leases_.end() || holding->second.holder.agent != agent || holding->second.revoked) return nullptr;
    return &runs_.at(holding->second.holder.run)->run;
  };
  const auto opened = [&](RunId run) -> LiveRun* {
    const auto live = runs_.find(run);
    return live != runs_.end() && live->second->lifecycle.is_open_on(agent) ? live->second.get() : nullptr;
  };
  std::visit(Overloaded{[&](TestStarted& started) {
                          if (Run* run = leased(started.lease)) run->receive(started, now);
                        },
                        [&](TestEnded& ended) {
                          if (Run* run = leased(ended.lease)) run->receive(std::move(ended), now);
                        },
                        [&](HostsClosed& closed) {
                          LiveRun* live = opened(closed.run);
                          for (std::size_t index = 0; live != nullptr && index < closed.hosts.size(); ++index)
                            live->run.ledger().publish(HostClosed{closed.hosts[index]});
                        },
                        [&](LeaseEnded& ended) {
                          if (Run* run = leased(ended.lease)) run->receive(ended, now);
                          if (contacts_[agent].leases.contains(ended.lease)) release(ended.lease);
                        },
                        [&](ProblemSeen& seen) {
                          seen.problem.agent = fleet_[agent].profile.name;
                          if (LiveRun* live = opened(seen.run)) live->run.ledger().report(std::move(seen.problem));
                        },
                        [&](ArtifactSaved& saved) {
                          if (LiveRun* live = opened(saved.run))
                            live->run.ledger().add_artifact(std::move(saved.artifact));
                        },
                        [&](RunTaskDone& done) {
                          if (LiveRun* live = opened(done.run)) live->lifecycle.receive(agent, std::move(done));
                        },
                        [&](LoadNews& told) {
                          if (loads_.contains(told.run)) loads_.at(told.run)->receive(agent, std::move(told.news));
                        },
                        [&](RunClosed& closed) {
                          if (loads_.contains(closed.run)) loads_.at(closed.run)->gone_from(agent);
                          if (LiveRun* live = opened(closed.run)) {
                            live->lifecycle.gone_from(agent);
                            live->run.backlog().agent_lost(agent);
                          }
                        },
                        [&](Leaving&) { lose(agent, Loss::handed_back); },
                        [&](auto& about_lease) {
                          if (Run* run = leased(about_lease.lease)) run->receive(std::move(about_lease));
                        }},
             report);
}

}  // namespace muster
