#include "controller/hub/roster.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/error.h"
#include "base/log.h"
#include "protocol/codec.h"
#include "protocol/versions.h"

namespace muster {

namespace {

/// A report that is skipped may have told of a failure, so in its place come others that keep `runs` from passing.
/// The scheduler heeds those for the runs that the agent has open.
AgentMessage read_message(const std::string& bytes, const std::string& agent, const std::vector<RunId>& runs) {
  const SkipWatch watch;
  auto message = decode<AgentMessage>(bytes);
  if (!watch.missed_something() || !message.report_batch) return message;
  const std::string reason = agent + " sent a report that the controller is too old to read; upgrade the controller";
  log_warning(reason);
  std::vector<Report>& reports = message.report_batch->reports;
  for (const RunId run : runs) {
    const std::vector<Report> instead = reports_of_skipped_message(run, reason);
    reports.insert(reports.begin(), instead.begin(), instead.end());
  }
  return message;
}

}  // namespace

Roster::~Roster() {
  for (auto& [name, agent] : agents_) {
    if (agent.link) agent.link->close();
  }
}

void Roster::restore(std::vector<AgentRecord> records) {
  for (AgentRecord& record : records) {
    Agent& agent = agents_[record.name];
    agent.id = scheduler_.set_agent(profile_of(record), steady_now());
    if (record.present) scheduler_.await_agent(agent.id, steady_now());
    agent.saved = encode(record);
    agent.record = std::move(record);
  }
}

Roster::Agent& Roster::agent_named(const std::string& name) {
  if (const auto found = agents_.find(name); found != agents_.end()) return found->second;
  Strings names;
  for (const auto& [known, agent] : agents_) names.push_back(known);
  throw InputError(fmt::format("there is no agent \"{}\"", name), suggestion(name, names));
}

Roster::Agent* Roster::agent_on(const std::string& name, const net::Link* link) {
  const auto found = agents_.find(name);
  return found != agents_.end() && link != nullptr && found->second.link.get() == link ? &found->second : nullptr;
}

void Roster::update(Agent& agent) {
  AgentProfile profile = profile_of(agent.record);
  profile.offline |= agent.dismissed;
  agent.id = scheduler_.set_agent(std::move(profile), steady_now());
  save(agent);
}

void Roster::save(Agent& agent) {
  if (private_lab_ || std::exchange(agent.saved, encode(agent.record)) == agent.saved) return;
  journal_.write([record = agent.record](Store& store) { store.save_agent(record); });
}

bool Roster::expect(const std::string& name, const std::string& instance) {
  Agent& agent = agent_named(name);
  agent.incumbency.admit(name, instance, agent.link != nullptr, steady_now());
  const bool before = std::exchange(agent.record.present, true);
  save(agent);
  return before;
}

std::string Roster::enrol(const std::string& name, bool exact, const AgentPool* pool) {
  validate_agent_name(name);
  // Requirements ignore case, so names must differ in more than that.
  const auto holder = [&](const std::string& wanted) {
    return std::ranges::find_if(agents_, [&](const auto& entry) { return equal_ignoring_case(entry.first, wanted); });
  };
  std::string free = name;
  for (int number = 2; !exact && holder(free) != agents_.end(); ++number) free = fmt::format("{}-{}", name, number);
  if (const auto old = holder(free); old != agents_.end() && (old->second.link || old->first != free)) {
    throw InputError(fmt::format("an agent named \"{}\" is already in this lab", old->first), "choose another --name");
  }
  Agent& agent = agents_[free];
  agent.record.name = free;
  if (pool != nullptr) apply(agent.record, *pool);
  update(agent);
  return free;
}

bool Roster::attach(const std::string& name, std::shared_ptr<net::Link> link) {
  const auto found = agents_.find(name);
  if (found == agents_.end()) return false;
  Agent& agent = found->second;
  if (agent.link) drop(agent, "it connected again");
  agent.link = std::move(link);
  agent.greeted = false;
  return true;
}

void Roster::receive(const std::string& name, const net::Link* link, const std::string& bytes,
                     const std::vector<RunId>& live_runs) {
  if (agent_on(name, link) == nullptr) return;
  Agent& agent = agents_.at(name);
  agent.incumbency.heard(steady_now());
  AgentMessage message;
  try {
    message = read_message(bytes, agent.record.name, live_runs);
    if (agent.greeted ? !message.report_batch || message.hello : !message.hello)
      throw InputError("a message out of turn");
    if (message.hello) apply(agent.record, std::move(*message.hello));
  } catch (const InputError& error) {
    drop(agent, error.what());
    return;
  }
  if (std::exchange(agent.greeted, true)) {
    scheduler_.receive(agent.id, std::move(*message.report_batch), steady_now());
  } else {
    agent.record.present = true;
    update(agent);
    scheduler_.agent_connected(agent.id, message.resumption, steady_now());
    log_info(agent.record.name + " connected");
  }
}

void Roster::link_closed(const std::string& name, const net::Link* link, const std::string& reason) {
  if (Agent* agent = agent_on(name, link)) drop(*agent, reason);
}

void Roster::drop(Agent& agent, const std::string& reason) {
  std::exchange(agent.link, nullptr)->close();
  agent.dismissed = false;
  log_info(fmt::format("{} disconnected: {}", agent.record.name, reason));
  scheduler_.agent_disconnected(agent.id, steady_now());
}

void Roster::send(Orders orders) {
  std::map<AgentId, ControllerMessage> messages;
  for (auto& [agent, order] : orders) messages[agent].orders.push_back(std::move(order));
  for (const auto& [id, message] : messages) {
    const auto found = agents_.find(scheduler_.fleet()[id].profile.name);
    if (found != agents_.end() && found->second.link && found->second.greeted)
      found->second.link->send(encode(message));
  }
}

void Roster::lose(AgentId id) {
  const auto found = agents_.find(scheduler_.fleet()[id].profile.name);
  if (found == agents_.end()) return;
  Agent& agent = found->second;
  if (agent.link) drop(agent, "it left, or has not been heard for too long");
  agent.record.present = false;
  save(agent);
}

void Roster::change(const std::string& name, const AgentChange& change) {
  Agent& agent = agent_named(name);
  apply(agent.record, change);
  update(agent);
}

void Roster::restart(const std::string& name) {
  Agent& agent = agent_named(name);
  if (!agent.link) throw InputError(name + " is disconnected", "start `muster agent` on its machine");
  scheduler_.drain(agent.id, steady_now());
  agent.link->send(encode(ControllerMessage{{Restart{}}}));
}

void Roster::remove(const std::string& name) {
  Agent& agent = agent_named(name);
  if (agent.link && !agent.record.offline) {
    throw InputError(name + " is in service", "first run `muster agents offline " + shell_quote(name) + "`");
  }
  if (scheduler_.fleet()[agent.id].used_slots > 0) {
    throw InputError(name + " is still finishing its tests", "try again when they are done");
  }
  erase(agent);
}

void Roster::erase(Agent& agent) {
  if (agent.link) drop(agent, "it was removed");
  scheduler_.remove_agent(agent.id, steady_now());
  const std::string name = agent.record.name;
  journal_.write([name, is_single_use = !agent.record.pool.empty()](Store& store) {
    if (is_single_use) store.delete_agent_credentials(name);
    store.remove_agent(name);
  });
  agents_.erase(name);
}

bool Roster::is_open_on(RunId run, const std::string& name) {
  const Agent& agent = agent_named(name);
  if (scheduler_.is_open_on(run, agent.id)) return true;
  if (!agent.link || !agent.greeted) throw Error(name + " is not connected");
  return false;
}

pools::Survey Roster::survey(const std::string& pool) {
  pools::Survey survey{scheduler_.desired_in(pool, steady_now())};
  for (const auto& [name, agent] : agents_) {
    if (agent.record.pool != pool) continue;
    const AgentState& member = scheduler_.fleet()[agent.id];
    survey.agents.push_back({.name = name,
                             .connected = member.connected,
                             .present = agent.record.present,
                             .offline = member.profile.offline,
                             .needed = scheduler_.is_needed(agent.id),
                             .leases_held = member.leases_held});
  }
  return survey;
}

void Roster::dismiss(const std::string& name) {
  const auto found = agents_.find(name);
  if (found == agents_.end()) return;
  Agent& agent = found->second;
  if (!agent.link || !agent.greeted || scheduler_.is_needed(agent.id)) return;
  scheduler_.close_runs_on(agent.id);
  if (std::exchange(agent.dismissed, true)) return;
  update(agent);
  agent.link->send(encode(ControllerMessage{{Restart{}}}));  // For a single-use agent that is the end.
}

void Roster::forget(const std::string& name) {
  if (const auto found = agents_.find(name); found != agents_.end()) erase(found->second);
}

}  // namespace muster
