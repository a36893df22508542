// Has the Scheduler alone run 1,000,000 tests on 1,000 agents in 50 attribute classes, and prints its CPU seconds.

#include <fmt/core.h>

#include <ctime>
#include <map>
#include <random>

#include "scheduling/fleet/scheduler.h"

namespace {

using namespace muster;

constexpr std::uint32_t classes = 50;
constexpr std::uint32_t agents = 1000;
constexpr std::uint32_t tests_in_a_class = 20'000;

struct Lab {
  void send(AgentId agent, std::vector<Report> reports) {
    const std::uint64_t number = reports.empty() ? 0 : ++report_batches;
    scheduler.receive(agent, {number, now, {}, std::move(reports)}, now);
  }

  void begin(AgentId agent, const Lease& lease) {
    std::vector<Report> reports;
    Seconds took_s = 0.05;
    if (lease.tests.empty()) {
      TestsFound found{lease.id};
      for (std::uint32_t test = 0; test < tests_in_a_class; ++test) {
        found.tests.push_back(
            {.name = fmt::format("Suite{}.Test{}", test / 100, test), .group = fmt::format("Suite{}", test / 100)});
      }
      reports.emplace_back(std::move(found));
    }
    for (const LeasedTest& test : lease.tests) {
      const Seconds duration_s = durations(random);
      reports.emplace_back(TestEnded{lease.id, test.id, {Outcome::passed, duration_s}});
      took_s += duration_s;
    }
    reports.emplace_back(LeaseEnded{lease.id});
    agenda.emplace(now + took_s, std::pair(agent, std::move(reports)));
  }

  void carry_out() {
    for (bool more = true; more;) {
      const Effects effects = scheduler.take_effects();
      for (const auto& [agent, order] : effects.orders) {
        if (const auto* lease = std::get_if<Lease>(&order)) begin(agent, *lease);
        if (std::holds_alternative<CloseRun>(order))
          agenda.emplace(now, std::pair(agent, std::vector<Report>{RunClosed{1}}));
      }
      for (const RunUpdate& update : effects.updates) {
        for (const RunEvent& event : update.events) verdicts += std::holds_alternative<Verdict>(event) ? 1 : 0;
      }
      more = effects.serial != 0;
      if (more) scheduler.committed(effects.serial, now);
    }
  }

  Scheduler scheduler{{}};
  Seconds now = 0;
  std::uint64_t report_batches = 0;
  std::size_t verdicts = 0;
  std::multimap<Seconds, std::pair<AgentId, std::vector<Report>>> agenda;
  std::mt19937 random{1};
  std::lognormal_distribution<Seconds> durations{-3, 1};
};

}  // namespace

int main() try {
  Lab lab;
  for (std::uint32_t agent = 0; agent < agents; ++agent) {
    lab.scheduler.set_agent({std::to_string(agent), 1, 100, {{"class", {std::to_string(agent % classes)}}}}, 0);
    lab.scheduler.agent_connected(agent, {.session = 1}, 0);
    lab.send(agent, {});
  }
  Submission submission{.id = 1};
  for (std::uint32_t kind = 0; kind < classes; ++kind) {
    submission.plan.suites.push_back(
        {.name = std::to_string(kind), .require = {fmt::format("class={}", kind)}, .configurations = {{}}});
  }
  lab.scheduler.submit(std::move(submission), 0);
  for (lab.carry_out(); !lab.agenda.empty(); lab.carry_out()) {
    auto next = lab.agenda.extract(lab.agenda.begin());
    lab.now = next.key();
    lab.send(next.mapped().first, std::move(next.mapped().second));
  }
  fmt::print("{}\n", static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return lab.verdicts == std::size_t{classes} * tests_in_a_class ? 0 : 1;
} catch (...) {
  return 1;
}
