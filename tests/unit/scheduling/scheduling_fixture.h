#pragma once

#include <gtest/gtest.h>

#include "scheduling/fleet/scheduler.h"

namespace muster {

/// A Scheduler whose agents do exactly what each test says.
class Scheduling : public testing::Test {
 protected:
  AgentId join(const std::string& name, const std::string& pool = {}) {
    const AgentId agent = scheduler_.set_agent({.name = name, .pool = pool}, now_);
    scheduler_.agent_connected(agent, {.session = ++numbers_}, now_);
    report(agent, {});
    return agent;
  }

  /// Runs tests that history knows, each named by its duration in seconds.
  void submit(const std::vector<int>& durations, RunId id = 1, const std::string& user = "ann", Plan plan = {}) {
    Suite suite{.name = "suite", .configurations = {{}}};
    History history{"suite"};
    for (const int duration : durations) {
      suite.tests.push_back({.name = std::to_string(duration)});
      history.tests.push_back({std::to_string(duration), static_cast<Seconds>(duration)});
    }
    plan.suites = {suite};
    scheduler_.submit({id, user, plan, {history}}, now_);
    settle();
  }

  void report(AgentId agent, std::vector<Report> reports) {
    const std::uint64_t number = reports.empty() ? 0 : ++numbers_;
    scheduler_.receive(agent, {number, now_, {}, std::move(reports), leases_ahead_}, now_);
    settle();
  }

  void pass(AgentId agent, const Lease& lease, Seconds slowness = 1) {
    std::vector<Report> reports;
    reports.reserve(lease.tests.size() + 1);
    for (const LeasedTest& test : lease.tests) {
      reports.emplace_back(TestEnded{lease.id, test.id, {Outcome::passed, std::stod(test.test.name) * slowness}});
    }
    reports.emplace_back(LeaseEnded{lease.id});
    report(agent, reports);
  }

  void wait(int seconds, const std::vector<AgentId>& alive) {
    for (int second = 0; second < seconds; ++second) {
      scheduler_.tick(now_ += 1);
      settle();
      for (const AgentId agent : alive) report(agent, {});
    }
  }

  Lease lease_of(AgentId agent) { return leases_.at(agent); }
  std::string test_of(AgentId agent) { return lease_of(agent).tests.at(0).test.name; }

  void settle() {
    for (Effects effects = scheduler_.take_effects();; effects = scheduler_.take_effects()) {
      for (auto& [agent, order] : effects.orders) {
        if (const auto* lease = std::get_if<Lease>(&order)) leases_[agent] = *lease;
        if (std::holds_alternative<ListAhead>(order)) listing_ahead_.push_back(agent);
        if (const auto* recall = std::get_if<Recall>(&order)) recalls_.push_back(recall->lease);
        if (const auto* task = std::get_if<RunTask>(&order)) tasks_.emplace_back(agent, task->kind);
      }
      for (const RunUpdate& update : effects.updates) {
        for (const RunEvent& event : update.events) {
          if (const auto* verdict = std::get_if<Verdict>(&event)) verdicts_.push_back(verdict->outcome);
          if (const auto* ended = std::get_if<RunEnded>(&event)) exit_code_ = ended->exit_code;
        }
      }
      if (effects.serial == 0) return;
      scheduler_.committed(effects.serial, now_);
    }
  }

  Scheduler scheduler_{{}};
  Seconds now_ = 0;
  std::uint64_t numbers_ = 0;
  std::map<AgentId, Lease> leases_;
  std::uint32_t leases_ahead_ = 0;
  std::vector<LeaseId> recalls_;
  std::vector<AgentId> listing_ahead_;
  std::vector<Outcome> verdicts_;
  std::vector<std::pair<AgentId, RunTaskKind>> tasks_;
  std::optional<std::int32_t> exit_code_;
};

}  // namespace muster
