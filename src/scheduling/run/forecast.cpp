#include "scheduling/run/forecast.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace muster {

namespace {

constexpr std::size_t most_running_tests_shown = 8;

}  // namespace

std::vector<RunningTest> running_tests(const RunState& run, const Leases& leases, Seconds now) {
  std::vector<RunningTest> tests;
  for (const auto& [id, held] : leases.all()) {
    if (!held.running && held.running_unlisted.empty()) continue;
    tests.push_back({held.running.value_or(first_unlisted_test), run.name_of(held.agent), now - held.running_since,
                     held.running_unlisted});
  }
  std::ranges::sort(tests, std::greater(), &RunningTest::for_s);
  return tests;
}

Progress forecast_progress(const RunState& run, const Leases& leases, Seconds now) {
  Progress progress{.longest_running = running_tests(run, leases, now)};
  progress.longest_running.resize(std::min(progress.longest_running.size(), most_running_tests_shown));
  std::set<AgentId> busy;
  Seconds last_due_s = 0;
  Seconds in_flight = 0;
  for (const auto& [id, held] : leases.all()) {
    busy.insert(held.agent);
    progress.runs_unlisted |= run.backlog.terms(held.lane).unlisted;
    last_due_s = std::max(last_due_s, held.due_at - now);
    in_flight += std::max(0.0, held.due_at - now);
  }
  progress.busy_agents = static_cast<std::uint32_t>(busy.size());
  if (run.backlog.has_timings()) {
    progress.left_s = std::max(last_due_s, run.backlog.horizon_s(in_flight));
  }
  return progress;
}

void forecast_demand(const RunState& run, const Leases& leases, const AgentWait& agent_wait,
                     std::vector<Demand>& demands, Seconds now) {
  if (run.is_stopped()) return;
  const auto width_of = [](const LaneTerms& terms) {
    const auto fills_agent = [](const Lock& lock) {
      return lock.scope == LockScope::agent && 2 * lock.amount > lock.capacity;
    };
    return terms.alone || std::ranges::any_of(terms.locks, fills_agent) ? whole_agent : terms.slots;
  };
  Seconds least_s = 0;
  std::map<SourceId, Seconds> oldest_unknown_s;
  for (const auto& [id, held] : leases.all()) {
    const LaneTerms& terms = run.backlog.terms(held.lane);
    Demand& demand = demands.emplace_back(demand_on(held.agent, run.lab.fleet, run.lab.pools));
    demand.work_s = std::abs(held.due_at - now);  // What is late is likely to take as long again.
    demand.width = width_of(terms);
    demand.under_way = true;
    least_s = std::max(least_s, held.due_at - now);
    if (held.running && !run.ledger[*held.running].expected_s)
      oldest_unknown_s[terms.source] = std::max(oldest_unknown_s[terms.source], now - held.running_since);
  }

  std::map<std::tuple<SourceId, RequirementClassId, std::uint32_t, std::optional<AgentId>>, Demand> queued;
  for (const LaneId lane : run.backlog.waiting_lanes()) {
    if (run.backlog.is_broken(lane)) continue;
    const LaneTerms& terms = run.backlog.terms(lane);
    const auto [entry, is_new] =
        queued.try_emplace({terms.source, terms.requirement_class, width_of(terms), run.backlog.tied_to(lane)});
    Demand& demand = entry->second;
    if (is_new) {
      demand = agent_wait.takers_of(lane);
      demand.width = width_of(terms);
      demand.at_once = 0;
    }
    const WorkQueue::Forecast forecast = run.backlog.queue(lane).forecast(oldest_unknown_s[terms.source]);
    std::size_t at_once = forecast.units;
    for (const Lock& lock : terms.locks) {
      if (lock.scope != LockScope::agent)
        at_once = std::clamp<std::size_t>(lock.capacity / std::max(lock.amount, 1U), 1, at_once);
    }
    demand.work_s += forecast.total_s;
    demand.at_once += at_once;
    least_s = std::max({least_s, forecast.next_s, forecast.total_s / static_cast<double>(at_once)});
  }
  for (auto& [key, demand] : queued) {
    demand.least_s = least_s;
    if (const std::optional<AgentId>& agent = std::get<3>(key))
      demand.at_once = std::min<std::size_t>(demand.at_once, run.lab.fleet[*agent].profile.slots);
    demands.push_back(std::move(demand));
  }
}

}  // namespace muster
