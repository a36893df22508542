#include "timed_lab.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {

AgentId TimedLab::add_agent(std::uint32_t slots, std::uint32_t weight) {
  const AgentId agent = scheduler_.set_agent({fmt::format("agent-{}", scheduler_.fleet().size()), slots, weight}, now_);
  scheduler_.agent_connected(agent, {.session = 1}, now_);
  scheduler_.receive(agent, ReportBatch(), now_);
  return agent;
}

void TimedLab::add_tests(std::size_t count, Seconds duration_s) {
  for (; count > 0; --count) tests.emplace_back(fmt::format("Suite.Test{}", tests.size()), duration_s);
}

RunId TimedLab::submit(Plan plan, const std::string& user) {
  if (plan.suites.empty()) plan.suites = {{.name = "suite", .configurations = {{}}}};
  scheduler_.submit({++last_run_, user, std::move(plan), history_}, now_);
  carry_out();
  return last_run_;
}

void TimedLab::work(Seconds deadline) {
  while (!agenda_.empty() && agenda_.begin()->first <= deadline) {
    auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    scheduler_.receive(next.mapped().first, {++last_number_, now_, {}, {std::move(next.mapped().second)}}, now_);
    carry_out();
  }
}

RunEnded TimedLab::run(Plan plan) {
  batches.clear();
  const RunId id = submit(std::move(plan));
  work();
  return ends.at(id);
}

void TimedLab::carry_out() {
  for (bool more = true; more;) {
    Effects effects = scheduler_.take_effects();
    for (const auto& [agent, order] : effects.orders) {
      if (const auto* lease = std::get_if<Lease>(&order)) begin(agent, *lease);
      if (const auto* close = std::get_if<CloseRun>(&order))
        agenda_.emplace(now_, std::pair(agent, RunClosed{close->run}));
    }
    for (RunUpdate& update : effects.updates) {
      for (const RunEvent& event : update.events) {
        accounts[update.run].apply(event);
        if (const auto* ended = std::get_if<RunEnded>(&event)) ends[update.run] = *ended;
        if (const auto* problem = std::get_if<Problem>(&event)) problems.push_back(*problem);
      }
      if (!update.results.empty()) history_ = std::move(update.results);
    }
    more = effects.serial != 0;
    if (more) scheduler_.committed(effects.serial, now_);
  }
}

void TimedLab::begin(AgentId agent, const Lease& lease) {
  Seconds at = now_ + start_up_s;
  const auto send = [&](Report report) { agenda_.emplace(at, std::pair(agent, std::move(report))); };
  if (lease.tests.empty()) {
    TestsFound found{lease.id};
    for (const auto& [name, duration_s] : tests) found.tests.push_back({name, std::to_string(duration_s), "Suite"});
    send(std::move(found));
  } else {
    batches.push_back({lease.run, agent, now_, lease.attempt});
  }
  for (const LeasedTest& leased : lease.tests) {
    const Seconds duration_s = std::stod(leased.test.selector);
    batches.back().tests.push_back(leased.test.name);
    at += duration_s;
    send(TestEnded{lease.id, leased.id, {outcome_of(leased.test.name, agent, lease.attempt), duration_s}});
  }
  send(LeaseEnded{lease.id});
}

}  // namespace muster
