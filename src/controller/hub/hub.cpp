#include "controller/hub/hub.h"

#include <algorithm>

#include "model/load_testing.h"

namespace muster {
namespace {

constexpr Seconds tick_s = 0.25;

std::unique_ptr<ScheduledRun> make_load_run(Submission submission, LabState& lab, Seconds now) {
  return load_testing().make_run(std::move(submission), lab, now);
}

std::uint32_t next_epoch(Store& store) {
  const auto epoch = static_cast<std::uint32_t>(std::stoul(store.setting("epoch").value_or("0")) + 1);
  store.set_setting("epoch", std::to_string(epoch));
  return epoch;
}

}  // namespace

Hub::Hub(Store& store, bool private_lab, LeaseTimes times, Listeners listeners)
    : private_lab_(private_lab),
      listeners_(std::move(listeners)),
      scheduler_({private_lab, private_lab ? 0 : next_epoch(store), times, make_load_run}),
      followers_(times.wait_for_lost_client_s()),
      journal_(store) {
  if (!private_lab) roster_.restore(store.agents());
  loop_.after(tick_s, [this] { tick(); });
}

Hub::~Hub() { loop_.stop(); }

void Hub::post(std::function<void()> task) {
  loop_.post([this, task = std::move(task)] {
    task();
    carry_out();
  });
}

std::string Hub::enrol(const std::string& name, bool exact, const AgentPool* pool) {
  std::string given = call([&] { return roster_.enrol(name, exact, pool); });
  if (!private_lab_) journal_.flush();
  return given;
}

void Hub::expect(const std::string& name, const std::string& instance) {
  if (!call([&] { return roster_.expect(name, instance); })) journal_.flush();
}

void Hub::change_agent(const std::string& name, const AgentChange& change) {
  call([&] { roster_.change(name, change); });
  journal_.flush();
}

void Hub::remove_agent(const std::string& name) {
  call([&] { roster_.remove(name); });
  journal_.flush();
}

void Hub::attach(const std::string& name, std::shared_ptr<net::Link> link) {
  post([this, name, link = std::move(link)] {
    if (!roster_.attach(name, link)) return link->close();
    const std::weak_ptr weak = link;
    link->start({[this, name, weak](std::string bytes) {
                   post([this, name, weak, bytes = std::move(bytes)] {
                     roster_.receive(name, weak.lock().get(), bytes, followers_.runs());
                   });
                 },
                 [this, name, weak](std::string reason) {
                   post([this, name, weak, reason = std::move(reason)] {
                     roster_.link_closed(name, weak.lock().get(), reason);
                   });
                 }});
  });
}

Fleet Hub::fleet() {
  Fleet fleet = call([&] { return scheduler_.fleet(); });
  std::erase_if(fleet, [](const AgentState& member) { return member.removed; });
  std::ranges::sort(fleet, {}, [](const AgentState& member) { return member.profile.name; });
  return fleet;
}

void Hub::set_pool(AgentPool pool) {
  call([&] { scheduler_.set_pool(std::move(pool)); });
}

void Hub::submit(Submission submission, bool detached) {
  call([&] {
    const RunId id = submission.id;
    const bool has_started = !submission.checkpoints.empty() || !submission.events.empty();
    scheduler_.submit(std::move(submission), steady_now());
    followers_.add(id, !detached && !private_lab_, steady_now());
    if (!has_started) unstarted_.insert(id);
  });
}

bool Hub::cancel(RunId run, const std::string& reason) {
  return call([&] { return scheduler_.cancel(run, reason, steady_now()); });
}

void Hub::supply_secrets(RunId run, StringMap secrets) {
  call([&] { scheduler_.supply_secrets(run, std::move(secrets), steady_now()); });
}

Hub::Snapshot Hub::look_at(RunId run) {
  return call([&] {
    followers_.saw_client(run, steady_now());
    return Snapshot{followers_.commits(), scheduler_.progress(run, steady_now())};
  });
}

void Hub::excuse_clients() {
  loop_.post([this] { followers_.excuse_all(steady_now()); });
}

std::optional<Progress> Hub::progress(RunId run) {
  return call([&] { return scheduler_.progress(run, steady_now()); });
}

std::vector<TestAtWork> Hub::tests_at_work() {
  return call([&] { return scheduler_.tests_at_work(steady_now()); });
}

void Hub::watch(RunId run, const Snapshot& seen, std::function<void()> wake) {
  loop_.post([this, run, commits = seen.commits, wake = std::move(wake)] { followers_.watch(run, commits, wake); });
}

void Hub::carry_out() {
  Effects effects = scheduler_.take_effects();
  for (const auto& [agent, order] : effects.orders) {
    const auto* opened = std::get_if<OpenRun>(&order);
    if (opened != nullptr && unstarted_.erase(opened->run) > 0) listeners_.run_started(opened->run);
  }
  roster_.send(std::move(effects.orders));
  if (effects.serial != 0) store(effects);
  for (const AgentId agent : effects.lost) roster_.lose(agent);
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
    post([this, changed, ended, serial] {
      committed(changed, ended);
      scheduler_.committed(serial, steady_now());
    });
  });
}

void Hub::committed(const std::vector<RunId>& changed, const std::vector<RunId>& ended) {
  for (const RunId run : changed) followers_.committed(run);
  for (const RunId run : ended) {
    followers_.remove(run);
    unstarted_.erase(run);
    listeners_.run_ended(run);
  }
}

void Hub::tick() {
  const Seconds now = steady_now();
  for (const RunId run : followers_.tick(now))
    scheduler_.cancel(run, "the run was cancelled because its client had gone", now);
  scheduler_.tick(now);
  carry_out();
  if (!followers_.runs().empty()) listeners_.tick();
  loop_.after(tick_s, [this] { tick(); });
}

}  // namespace muster
