#include "scheduling/fleet/agent_sessions.h"

#include <algorithm>

namespace muster {

namespace {

// An agent whose connection merely broke is back within this; one that was killed keeps its tests waiting no longer.
constexpr Seconds wait_for_redial_s = 1.5;
constexpr Seconds longest_normal_tick_s = 2;

}  // namespace

AgentId AgentSessions::make_room(std::optional<RunId> oldest_run) {
  Fleet& fleet = lab_.fleet;
  for (AgentId agent = 0; agent < fleet.size(); ++agent) {
    if (!fleet[agent].removed || (oldest_run && *oldest_run <= sessions_[agent].last_known_to)) continue;
    ids_.erase(fleet[agent].profile.name);
    fleet[agent] = {};
    sessions_[agent] = {};
    return agent;
  }
  fleet.emplace_back();
  sessions_.emplace_back();
  return static_cast<AgentId>(fleet.size() - 1);
}

AgentId AgentSessions::set(AgentProfile profile, std::optional<RunId> oldest_run) {
  const auto known = ids_.find(profile.name);
  const AgentId agent = known != ids_.end() ? known->second : make_room(oldest_run);
  ids_[profile.name] = agent;
  lab_.fleet[agent].profile = std::move(profile);
  lab_.fleet[agent].removed = false;
  return agent;
}

void AgentSessions::remove(AgentId agent, RunId newest_run) {
  lab_.fleet[agent].removed = true;
  sessions_[agent].last_known_to = newest_run;
}

void AgentSessions::await(AgentId agent, Seconds now) {
  sessions_[agent] = {.heard_at = now, .present = true};
  lab_.awaited.insert(agent);
}

void AgentSessions::connect(AgentId agent, const Resumption& resumption, Seconds now) {
  const std::uint64_t received = is_new_session(agent, resumption) ? 0 : sessions_[agent].received;
  sessions_[agent] = {.id = resumption.session, .received = received, .heard_at = now, .present = true};
  AgentState& state = lab_.fleet[agent];
  state.connected = true;
  state.draining = false;
  state.paused_because =
      "it is catching up";  // Until its first heartbeat, which follows the batches that it sends again.
}

void AgentSessions::disconnect(AgentId agent, Seconds now) {
  lab_.fleet[agent].connected = false;
  sessions_[agent].hung_up_at = now;
}

void AgentSessions::lose(AgentId agent) {
  lab_.fleet[agent].connected = false;
  sessions_[agent].present = false;
  sessions_[agent].hung_up_at.reset();
  lab_.awaited.erase(agent);
}

bool AgentSessions::receive(AgentId agent, const ReportBatch& batch, Seconds now) {
  Session& session = sessions_[agent];
  session.heard_at = now;
  if (!lab_.is_private) lab_.orders.emplace_back(agent, Renew{batch.sent_at, lab_.times.locked_lease_s});
  if (batch.number == 0) return true;
  receipts_.push_back({lab_.serial, agent, session.id, batch.number});
  if (batch.number <= session.received) return false;
  session.received = batch.number;
  return true;
}

void AgentSessions::acknowledge_committed() {
  for (; !receipts_.empty() && receipts_.front().serial <= lab_.committed; receipts_.pop_front()) {
    const Receipt& receipt = receipts_.front();
    if (sessions_[receipt.agent].id == receipt.session)
      lab_.orders.emplace_back(receipt.agent, Acknowledge{receipt.number});
  }
}

std::vector<AgentSessions::Expiry> AgentSessions::expire(Seconds now) {
  // Silence counts against an agent only while the controller itself was listening.
  const Seconds gap_s = now - std::exchange(ticked_at_, now).value_or(now);
  const Seconds deaf_s = gap_s > longest_normal_tick_s ? gap_s : 0;
  std::vector<Expiry> expired;
  for (AgentId agent = 0; agent < sessions_.size(); ++agent) {
    Session& session = sessions_[agent];
    session.heard_at = std::min(now, session.heard_at + deaf_s);
    // One that hangs up after a long silence has given up on the controller; it did not die.
    const bool died = session.hung_up_at && *session.hung_up_at - session.heard_at < 3 * heartbeat_s;
    const bool is_final = session.present && now > session.heard_at + lab_.times.agent_is_lost_after_s();
    if (is_final || (session.hung_up_at && now > *session.hung_up_at + wait_for_redial_s))
      expired.push_back({agent, died ? Loss::died : Loss::silent, is_final});
  }
  return expired;
}

}  // namespace muster
