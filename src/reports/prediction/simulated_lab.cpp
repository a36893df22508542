#include "reports/prediction/simulated_lab.h"

#include <algorithm>
#include <set>

#include "base/overloaded.h"

namespace muster {
namespace {

constexpr RunId simulated_run = 1;
constexpr Seconds shortest_beat_s = 0.25;

// Beats grow with the time that has passed, so that a run of days costs no more to play than one of minutes.
constexpr double beat_share_of_time = 0.002;

}  // namespace

SimulatedLab::SimulatedLab(const Plan& plan, const RunCosts& costs, const std::vector<AgentProfile>& agents,
                           bool is_local)
    : plan_(plan), costs_(costs), scheduler_({.private_lab = is_local}), agents_(agents.size()) {
  for (const AgentProfile& profile : agents) {
    const AgentId agent = scheduler_.set_agent(profile, now_);
    scheduler_.agent_connected(agent, {.session = 1}, now_);
    scheduler_.receive(agent, ReportBatch(), now_);
  }
}

std::optional<Seconds> SimulatedLab::run(std::vector<History> history) {
  scheduler_.submit({simulated_run, "", plan_, std::move(history)}, now_);
  after(shortest_beat_s, [this] { beat(); });
  for (carry_out(); !exit_code_ && !agenda_.empty(); carry_out()) {
    const auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    next.mapped()();
  }
  return exit_code_ == 0 ? std::optional(last_test_ended_at_) : std::nullopt;
}

void SimulatedLab::send(AgentId agent, Report report) {
  scheduler_.receive(agent, {++agents_[agent].reports, now_, {}, {std::move(report)}}, now_);
}

void SimulatedLab::beat() {
  for (AgentId agent = 0; agent < agents_.size(); ++agent) scheduler_.receive(agent, ReportBatch(), now_);
  scheduler_.tick(now_);
  carry_out();
  if (!agenda_.empty()) after(std::max(shortest_beat_s, now_ * beat_share_of_time), [this] { beat(); });
}

void SimulatedLab::carry_out() {
  for (bool more = true; more;) {
    Effects effects = scheduler_.take_effects();
    for (auto& [taker, order] : effects.orders) {
      const AgentId agent = taker;
      std::visit(
          Overloaded{[&](Lease& lease) { begin(agent, std::move(lease)); },
                     [&](const ListAhead& ahead) { time_to_list(agent, ahead.listing.suite); },
                     [&](const Recall& recall) { after(0, [this, recall] { give_back_half(recall.lease); }); },
                     [&](const CloseRun&) { after(0, [this, agent] { send(agent, RunClosed{simulated_run}); }); },
                     [](const auto&) {}},
          order);
    }
    for (const RunUpdate& update : effects.updates) {
      for (const RunEvent& event : update.events) {
        if (const auto* ended = std::get_if<RunEnded>(&event)) exit_code_ = ended->exit_code;
      }
    }
    more = effects.serial != 0;
    if (more) scheduler_.committed(effects.serial, now_);
  }
}

/// Each agent lists a suite once, before it runs any of its tests.
Seconds SimulatedLab::time_to_list(AgentId agent, std::uint32_t suite) {
  const auto listed = agents_[agent].listed_at.try_emplace(suite, now_ + costs_.sources[suite].listing_s).first;
  return std::max(listed->second - now_, 0.0);
}

void SimulatedLab::begin(AgentId agent, Lease lease) {
  const Seconds listing_s = time_to_list(agent, lease.suite);
  if (lease.tests.empty()) {
    const SourceCosts& source = costs_.sources[lease.suite];
    const bool one_at_a_time = plan_.suites[lease.suite].keeps_order || source.has_a_host_for_each_test;
    after(listing_s, [this, agent, &source, one_at_a_time, id = lease.id] {
      send(agent, TestsFound{id, source.tests, one_at_a_time, source.host_start_s});
      send(agent, LeaseEnded{id});
    });
    return;
  }
  Work& work = leases_[lease.id] = {agent, lease.suite, {}, lease.tests.front().unit, listing_s};
  work.waiting.assign(std::make_move_iterator(lease.tests.begin()), std::make_move_iterator(lease.tests.end()));
  if (std::vector<Host>& idle = agents_[agent].idle_hosts[lease.suite]; !idle.empty()) {
    work.host = std::move(idle.back());
    idle.pop_back();
  }
  after(listing_s, [this, id = lease.id] { start_next_test(id); });
}

void SimulatedLab::start_next_test(LeaseId lease) {
  Work& work = leases_.at(lease);
  if (work.waiting.empty()) return end(lease);
  const SourceCosts& source = costs_.sources[work.suite];
  const LeasedTest leased = std::move(work.waiting.front());
  work.waiting.pop_front();
  work.unit = leased.unit;

  const bool enters_group = work.host.group != leased.test.group;
  const bool leaves_host =
      source.has_a_host_for_each_test || (enters_group && plan_.suites[work.suite].isolation == Isolation::group);
  Seconds overhead_s = source.between_tests_s;
  if (work.host.is_started && leaves_host) {
    overhead_s += source.host_end_s;
    work.host = {};
  }
  if (!std::exchange(work.host.is_started, true)) overhead_s += source.host_start_s;
  Attempt attempt{Outcome::passed, source.test_s.at(leased.test.name)};
  if (const auto group = source.group_s.find(leased.test.group);
      group != source.group_s.end() && (enters_group || leaves_host))
    attempt.setup_s = group->second;
  work.host.group = leased.test.group;

  send(work.agent, TestStarted{lease, leased.id});
  after(overhead_s + attempt.setup_s + attempt.duration_s,
        [this, lease, agent = work.agent, test = leased.id, attempt] {
          last_test_ended_at_ = now_;
          send(agent, TestEnded{lease, test, attempt});
          start_next_test(lease);
        });
}

void SimulatedLab::end(LeaseId lease) {
  Work work = std::move(leases_.extract(lease).mapped());
  const bool host_lasts = plan_.suites[work.suite].keeps_order;
  if (host_lasts) agents_[work.agent].idle_hosts[work.suite].push_back(std::move(work.host));
  after(host_lasts ? 0 : costs_.sources[work.suite].host_end_s,
        [this, agent = work.agent, ended = LeaseEnded{lease, work.preparing_s}] { send(agent, ended); });
}

void SimulatedLab::give_back_half(LeaseId lease) {
  const auto found = leases_.find(lease);
  if (found == leases_.end()) return;
  Work& work = found->second;
  std::set<std::uint32_t> units;
  for (const LeasedTest& test : work.waiting) units.insert(test.unit);
  units.erase(work.unit);
  TestsReturned returned{lease};
  for (std::size_t left = (units.size() + 1) / 2; left > 0; --left) {
    const std::uint32_t unit = work.waiting.back().unit;
    for (; !work.waiting.empty() && work.waiting.back().unit == unit; work.waiting.pop_back())
      returned.tests.push_back(work.waiting.back().id);
  }
  send(work.agent, std::move(returned));
}

}  // namespace muster
