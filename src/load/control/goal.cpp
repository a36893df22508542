#include "load/control/goal.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include "load/model/measures.h"

namespace muster::load {

void GoalSeeker::observe(Sample sample) {
  const Goal& goal = *scenario_.goal;
  if (settled_ || sample.to_s <= scenario_.start_s) return;
  sample.warming = false;
  window_.add(sample);
  const auto is_due = [&](const auto& entry) { return entry.second.heard_until_s >= judged_at_s_ + goal.every_s; };
  if (!std::ranges::all_of(window_.agents(), is_due)) return;
  judged_at_s_ = sample.to_s;
  ++decisions_;
  if (const std::optional<double> value = window_.value_of(goal.measure, !goal.falls_with_load)) adjust(*value);
  window_ = Totals(started_);
}

std::string GoalSeeker::answer() const {
  const Goal& goal = *scenario_.goal;
  const std::string range =
      fmt::format("{} from {} to {}", describe(goal.measure), format_amount(goal.measure.metric, goal.low),
                  format_amount(goal.measure.metric, goal.high));
  return met_with_
             ? fmt::format("{} reached {} with {}", scenario_.name, range, counted(*met_with_, "user"))
             : fmt::format("{} never reached {}, and ended with {}", scenario_.name, range, counted(users_, "user"));
}

void GoalSeeker::adjust(double value) {
  const Goal& goal = *scenario_.goal;
  ++readings_;
  if (value >= goal.low && value <= goal.high) {
    settled_ = goal.stop_at_goal;
    met_with_ = users_;
    return;
  }
  // Taking the figure to be in proportion to the users gives smaller moves near the goal.
  const double middle = (goal.low + goal.high) / 2;
  const double distance = value > 0 ? std::ceil(users_ * std::abs(middle - value) / value) : most_users;
  const bool adds = (value < goal.low) != goal.falls_with_load;
  const double wanted = adds ? users_ + std::min<double>(distance, goal.most_added)
                             : users_ - std::min<double>(distance, goal.most_removed);
  users_ = static_cast<std::uint32_t>(std::min<double>(std::max<double>(wanted, goal.least_users), scenario_.users));
}

}  // namespace muster::load
