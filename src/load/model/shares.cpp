#include "load/model/shares.h"

#include <algorithm>
#include "load/model/schedule.h"

namespace muster::load {

std::optional<std::uint32_t> WeightedRoundRobin::next() {
  std::optional<std::uint32_t> chosen;
  double total = 0;
  for (std::uint32_t index = 0; index < weights_.size(); ++index) {
    if (weights_[index] <= 0) continue;
    total += weights_[index];
    credit_[index] += weights_[index];
    if (!chosen || credit_[index] > credit_[*chosen]) chosen = index;
  }
  if (chosen) credit_[*chosen] -= total;
  return chosen;
}

std::vector<std::uint32_t> owners_of_users(const Scenario& scenario, const std::vector<Participant>& participants) {
  std::vector<double> weights;
  for (const Participant& participant : participants) {
    const auto names_it = [&](const std::string& name) { return equal_ignoring_case(name, participant.name); };
    const bool allowed = scenario.agents.empty() || std::ranges::any_of(scenario.agents, names_it);
    weights.push_back(allowed && participant.role.empty() ? participant.weight : 0);
  }
  WeightedRoundRobin turns(std::move(weights));
  std::vector<std::uint32_t> owners;
  while (owners.size() < scenario.users) {
    const std::optional<std::uint32_t> owner = turns.next();
    if (!owner) break;
    owners.push_back(*owner);
  }
  return owners;
}

Seconds entry_time(const Scenario& scenario, std::uint32_t user) {
  if (!scenario.stages.empty()) return next_active_time(scenario, user, 0);
  if (user < scenario.initial_users) return scenario.start_s + scenario.ramp_s * user / scenario.initial_users;
  if (scenario.step_users == 0) return never;
  const std::uint32_t step = (user - scenario.initial_users) / scenario.step_users + 1;
  const std::uint32_t within = (user - scenario.initial_users) % scenario.step_users;
  return scenario.start_s + step * scenario.step_s + scenario.step_ramp_s * within / scenario.step_users;
}

Seconds planned_end(const LoadPlan& plan) {
  Seconds end_s = 0;
  for (const Scenario& scenario : plan.scenarios) {
    if (scenario.end_s == 0) return 0;
    end_s = std::max(end_s, scenario.end_s);
  }
  return end_s;
}

}  // namespace muster::load
