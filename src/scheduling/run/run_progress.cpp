// What a live Run tells those who watch it.

#include <algorithm>

#include "scheduling/run/run.h"

namespace muster {
namespace {

constexpr std::size_t most_running_tests_shown = 8;

}  // namespace

std::vector<RunningTest> Run::running_tests(Seconds now) const {
  std::vector<RunningTest> tests;
  for (const auto& [id, held] : leases_) {
    if (held.running) tests.push_back({*held.running, fleet_[held.agent].profile.name, now - held.running_since});
  }
  std::ranges::sort(tests, std::greater(), &RunningTest::for_s);
  return tests;
}

std::string Run::reason_to_wait(const LockTable& locks, bool is_set_up) const {
  if (is_paused()) return "agents to reconnect";
  const std::vector<LaneId> lanes = backlog_.waiting_lanes();
  for (const LaneId lane : lanes) {
    const AgentPool* pool = stalled_since_ ? pool_to_wait_for(lane, *stalled_since_) : nullptr;
    if (pool != nullptr) return describe_wait(*pool);
  }
  const LaneTerms& terms = backlog_.terms(lanes.front());
  const Strings& requirements = backlog_.requirements(terms.pool);
  const std::set<AgentId>& agents = backlog_.agents_of(terms.pool);
  if (stalled_since_ || agents.empty())
    return requirements.empty() ? "an agent" : "an agent with " + join(requirements, ", ");
  if (!is_set_up) return "the run's set-up";
  for (const Lock& lock : terms.locks) {
    if (!locks.are_free({lock}, {id_, *agents.begin()})) return "the lock " + lock.name;
  }
  const bool all_paused =
      std::ranges::none_of(agents, [&](AgentId agent) { return fleet_[agent].paused_because.empty(); });
  return all_paused ? "an agent: " + fleet_[*agents.begin()].paused_because : "a free slot";
}

Progress Run::progress(Seconds now, const LockTable& locks, bool is_set_up) const {
  Progress progress{.longest_running = running_tests(now)};
  progress.longest_running.resize(std::min(progress.longest_running.size(), most_running_tests_shown));
  std::set<AgentId> busy;
  Seconds last_due_s = 0;
  Seconds in_flight = 0;
  for (const auto& [id, held] : leases_) {
    busy.insert(held.agent);
    last_due_s = std::max(last_due_s, held.due_at - now);
    in_flight += std::max(0.0, held.due_at - now);
  }
  progress.busy_agents = static_cast<std::uint32_t>(busy.size());
  if (leases_.empty() && !is_stopped() && (is_paused() || !backlog_.empty())) {
    progress.waiting_for = reason_to_wait(locks, is_set_up);
  } else if (backlog_.has_timings()) {
    progress.left_s = std::max(last_due_s, backlog_.horizon_s(in_flight));
  }
  return progress;
}

}  // namespace muster
