#pragma once

// How a scenario's users are divided among agents and tests. Every agent works out the same answer by itself.

#include <cstdint>
#include <vector>

#include "model/load/events.h"
#include "model/load/plan.h"

namespace muster::load {

/// Deals turns in proportion to weights, so that the turns so far are always as near to those proportions as can be.
class WeightedRoundRobin {
 public:
  explicit WeightedRoundRobin(std::vector<double> weights) : weights_(std::move(weights)), credit_(weights_.size()) {}

  template <class Item>
  static WeightedRoundRobin by_share(const std::vector<Item>& items) {
    std::vector<double> weights;
    weights.reserve(items.size());
    for (const Item& item : items) weights.push_back(item.share);
    return WeightedRoundRobin(std::move(weights));
  }

  /// Nothing when every weight is 0.
  std::optional<std::uint32_t> next();
  void withdraw(std::size_t index) { weights_[index] = 0; }

 private:
  std::vector<double> weights_;
  std::vector<double> credit_;
};

/// For each user of a scenario, the position of its agent. Empty if the scenario allows none of them.
std::vector<std::uint32_t> owners_of_users(const Scenario& scenario, const std::vector<Participant>& participants);

/// When a scenario's pattern brings in the user of that number, from 0.
Seconds entry_time(const Scenario& scenario, std::uint32_t user);

/// When the last scenario ends, or 0 if one ends only by a count of iterations.
Seconds planned_end(const LoadPlan& plan);

}  // namespace muster::load
