#include "controller/hub.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/log.h"
#include "model/load_testing.h"
#include "protocol/codec.h"
#include "protocol/versions.h"

namespace muster {
namespace {

constexpr Seconds tick_s = 0.25;
constexpr Seconds wait_for_vanished_client_s = 30;

std::unique_ptr<ScheduledRun> make_load_run(Submission submission, LabState& lab, Seconds now) {
  return load_testing().make_run(std::move(submission), lab, now);
}

std::uint32_t next_epoch(Store& store) {
  const auto epoch = static_cast<std::uint32_t>(std::stoul(store.setting("epoch").value_or("0")) + 1);
  store.set_setting("epoch", std::to_string(epoch));
  return epoch;
}

/// A report that is skipped may have told of a failure, so in its place come others that keep `runs` from passing.
/// The scheduler heeds those for the runs that the agent has open.
AgentMessage read_message(const std::string& bytes, const std::string& agent, const auto& runs) {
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

Hub::Hub(Store& store, bool private_lab, Listeners listeners)
    : private_lab_(private_lab),
      listeners_(std::move(listeners)),
      scheduler_({private_lab, private_lab ? 0 : next_epoch(store), {}, make_load_run}),
      journal_(store) {
  for (AgentRecord& record : private_lab ? std::vector<AgentRecord>() : store.agents()) {
    Agent& agent = agents_[record.name];
    agent.id = scheduler_.set_agent(profile_of(record), steady_now());
    if (record.present) scheduler_.await_agent(agent.id, steady_now());
    agent.saved = encode(record);
    agent.record = std::move(record);
  }
  loop_.after(tick_s, [this] { tick(); });
}

Hub::~Hub() {
  loop_.stop();
  for (auto& [name, agent] : agents_) {
    if (agent.link) agent.link->close();
  }
}

Hub::Agent& Hub::agent_named(const std::string& name) {
  if (const auto found = agents_.find(name); found != agents_.end()) return found->second;
  Strings names;
  for (const auto& [known, agent] : agents_) names.push_back(known);
  throw InputError(fmt::format("there is no agent \"{}\"", name), suggestion(name, names));
}

Hub::Agent* Hub::agent_on(const std::string& name, const net::Link* link) {
  const auto found = agents_.find(name);
  return found != agents_.end() && link != nullptr && found->second.link.get() == link ? &found->second : nullptr;
}

void Hub::update(Agent& agent) {
  AgentProfile profile = profile_of(agent.record);
  profile.offline |= agent.dismissed;
  agent.id = scheduler_.set_agent(std::move(profile), steady_now());
  save(agent);
}

void Hub::save(Agent& agent) {
  if (private_lab_ || std::exchange(agent.saved, encode(agent.record)) == agent.saved) return;
  journal_.write([record = agent.record](Store& store) { store.save_agent(record); });
}

void Hub::expect(const std::string& name, const std::string& instance) {
  const bool was_present = call([&] {
    Agent& agent = agent_named(name);
    agent.incumbency.admit(name, instance, agent.link != nullptr, steady_now());
    const bool before = std::exchange(agent.record.present, true);
    save(agent);
    return before;
  });
  if (!was_present) journal_.flush();
}

std::string Hub::enrol(const std::string& name, bool exact, const AgentPool* pool) {
  validate_agent_name(name);
  std::string given = call([&] {
    // Requirements ignore case, so names must differ in more than that.
    const auto holder = [&](const std::string& wanted) {
      return std::ranges::find_if(agents_, [&](const auto& entry) { return equal_ignoring_case(entry.first, wanted); });
    };
    std::string free = name;
    for (int number = 2; !exact && holder(free) != agents_.end(); ++number) free = fmt::format("{}-{}", name, number);
    if (const auto old = holder(free); old != agents_.end() && (old->second.link || old->first != free)) {
      throw InputError(fmt::format("an agent named \"{}\" is already in this lab", old->first),
                       "choose another --name");
    }
    Agent& agent = agents_[free];
    agent.record.name = free;
    if (pool != nullptr) apply(agent.record, *pool);
    update(agent);
    return free;
  });
  if (!private_lab_) journal_.flush();
  return given;
}

void Hub::attach(const std::string& name, std::shared_ptr<net::Link> link) {
  loop_.post([this, name, link = std::move(link)] {
    const auto found = agents_.find(name);
    if (found == agents_.end()) {
      link->close();
      return;
    }
    Agent& agent = found->second;
    if (agent.link) drop(agent, "it connected again");
    agent.link = link;
    agent.greeted = false;
    const auto on_loop = [this, name, weak = std::weak_ptr(link)](auto handle) {
      return [this, name, weak, handle](std::string text) {
        loop_.post([this, name, weak, handle, text = std::move(text)] {
          if (Agent* current = agent_on(name, weak.lock().get())) (this->*handle)(*current, text);
        });
      };
    };
    link->start({on_loop(&Hub::receive), on_loop(&Hub::drop)});
  });
}

void Hub::receive(Agent& agent, const std::string& bytes) {
  agent.incumbency.heard(steady_now());
  AgentMessage message;
  try {
    message = read_message(bytes, agent.record.name, std::views::keys(runs_));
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
  carry_out();
}

void Hub::drop(Agent& agent, const std::string& reason) {
  std::exchange(agent.link, nullptr)->close();
  agent.dismissed = false;
  log_info(fmt::format("{} disconnected: {}", agent.record.name, reason));
  scheduler_.agent_disconnected(agent.id, steady_now());
  carry_out();
}

void Hub::change_agent(const std::string& name, const AgentChange& change) {
  call([&] {
    Agent& agent = agent_named(name);
    apply(agent.record, change);
    update(agent);
  });
  journal_.flush();
}

void Hub::restart_agent(const std::string& name) {
  call([&] {
    Agent& agent = agent_named(name);
    if (!agent.link) throw InputError(name + " is disconnected", "start `muster agent` on its machine");
    scheduler_.drain(agent.id, steady_now());
    agent.link->send(encode(ControllerMessage{{Restart{}}}));
  });
}

void Hub::remove_agent(const std::string& name) {
  call([&] {
    Agent& agent = agent_named(name);
    if (agent.link && !agent.record.offline) {
      throw InputError(name + " is in service", "first run `muster agents offline " + shell_quote(name) + "`");
    }
    if (scheduler_.fleet()[agent.id].used_slots > 0) {
      throw InputError(name + " is still finishing its tests", "try again when they are done");
    }
    erase(agent);
  });
  journal_.flush();
}

void Hub::erase(Agent& agent) {
  if (agent.link) drop(agent, "it was removed");
  scheduler_.remove_agent(agent.id, steady_now());
  const std::string name = agent.record.name;
  journal_.write([name, is_single_use = !agent.record.pool.empty()](Store& store) {
    if (is_single_use) store.delete_agent_credentials(name);
    store.remove_agent(name);
  });
  agents_.erase(name);
}

Fleet Hub::fleet() {
  Fleet fleet = call([&] { return scheduler_.fleet(); });
  std::erase_if(fleet, [](const AgentState& member) { return member.removed; });
  std::ranges::sort(fleet, {}, [](const AgentState& member) { return member.profile.name; });
  return fleet;
}

bool Hub::is_open_on(RunId run, const std::string& name) {
  return call([&] {
    const Agent& agent = agent_named(name);
    if (scheduler_.is_open_on(run, agent.id)) return true;
    if (!agent.link || !agent.greeted) throw Error(name + " is not connected");
    return false;
  });
}

void Hub::submit(Submission submission, bool detached) {
  call([&] {
    const RunId id = submission.id;
    const bool started = !submission.checkpoints.empty() || !submission.events.empty();
    scheduler_.submit(std::move(submission), steady_now());
    runs_[id].looked_at = detached || private_lab_ ? std::nullopt : std::optional(steady_now());
    runs_[id].started = started;
  });
}

bool Hub::cancel(RunId run, const std::string& reason) {
  return call([&] { return scheduler_.cancel(run, reason, steady_now()); });
}

Hub::Snapshot Hub::look_at(RunId run) {
  return call([&] {
    const auto live = runs_.find(run);
    if (live != runs_.end() && live->second.looked_at) live->second.looked_at = steady_now();
    return Snapshot{commits_, scheduler_.progress(run, steady_now())};
  });
}

void Hub::excuse_clients() {
  loop_.post([this] {
    for (auto& [id, run] : runs_) {
      if (run.looked_at) run.looked_at = steady_now();
    }
  });
}

std::optional<Progress> Hub::progress(RunId run) {
  return call([&] { return scheduler_.progress(run, steady_now()); });
}

std::vector<TestAtWork> Hub::tests_at_work() {
  return call([&] { return scheduler_.tests_at_work(steady_now()); });
}

void Hub::watch(RunId run, const Snapshot& seen, std::function<void()> wake) {
  loop_.post([this, run, commits = seen.commits, wake = std::move(wake)] {
    if (commits == commits_) {
      watchers_.emplace(run, wake);
    } else {
      wake();
    }
  });
}

void Hub::carry_out() {
  Effects effects = scheduler_.take_effects();
  send(std::move(effects.orders));
  if (effects.serial != 0) store(effects);
  for (const AgentId id : effects.lost) {
    const auto found = agents_.find(scheduler_.fleet()[id].profile.name);
    if (found == agents_.end()) continue;
    Agent& agent = found->second;
    if (agent.link) drop(agent, "it left, or has not been heard for too long");
    agent.record.present = false;
    save(agent);
  }
}

void Hub::send(std::vector<std::pair<AgentId, Order>> orders) {
  std::map<AgentId, ControllerMessage> messages;
  for (auto& [agent, order] : orders) {
    const auto* opened = std::get_if<OpenRun>(&order);
    if (opened != nullptr && !std::exchange(runs_[opened->run].started, true)) listeners_.run_started(opened->run);
    messages[agent].orders.push_back(std::move(order));
  }
  for (const auto& [id, message] : messages) {
    const auto found = agents_.find(scheduler_.fleet()[id].profile.name);
    if (found != agents_.end() && found->second.link && found->second.greeted)
      found->second.link->send(encode(message));
  }
}

void Hub::store(Effects& effects) {
  std::vector<RunId> changed;
  std::vector<RunId> ended;
  for (const RunUpdate& update : effects.updates) {
    if (update.events.empty()) continue;
    changed.push_back(update.run);
    if (std::holds_alternative<RunEnded>(update.events.back())) ended.push_back(update.run);
  }
  journal_.append(std::move(effects.updates), [this, changed, ended, serial = effects.serial] {
    loop_.post([this, changed, ended, serial] {
      committed(changed, ended);
      scheduler_.committed(serial, steady_now());
      carry_out();
    });
  });
}

void Hub::committed(const std::vector<RunId>& changed, const std::vector<RunId>& ended) {
  for (const RunId run : changed) {
    ++commits_;
    while (const auto watcher = watchers_.extract(run)) watcher.mapped()();
  }
  for (const RunId run : ended) {
    runs_.erase(run);
    listeners_.run_ended(run);
  }
}

void Hub::tick() {
  const Seconds now = steady_now();
  const bool was_frozen = now - std::exchange(ticked_at_, now) > wait_for_vanished_client_s / 2;
  for (auto& [id, run] : runs_) {
    if (run.looked_at && was_frozen) run.looked_at = now;
    if (run.looked_at && now > *run.looked_at + wait_for_vanished_client_s) {
      scheduler_.cancel(id, "the run was cancelled because its client had gone", now);
    }
  }
  scheduler_.tick(now);
  carry_out();
  for (const auto& [run, wake] : std::exchange(watchers_, {})) wake();
  if (!runs_.empty()) listeners_.tick();
  loop_.after(tick_s, [this] { tick(); });
}

}  // namespace muster
