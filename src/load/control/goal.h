#pragma once

#include <cstdint>

#include "load/model/totals.h"

namespace muster::load {

/// Moves the users of a goal-based scenario towards the number that keeps one figure in its range.
class GoalSeeker {
 public:
  /// `scenario` and `started` must outlive it.
  GoalSeeker(const Scenario& scenario, const Started& started)
      : scenario_(scenario),
        started_(started),
        window_(started),
        users_(scenario.initial_users),
        judged_at_s_(scenario.start_s) {}

  void observe(Sample sample);
  std::uint32_t users() const { return users_; }

  /// Whether it has had to decide, and never had a figure to go by.
  bool was_blind() const { return decisions_ > 0 && readings_ == 0; }
  const Scenario& scenario() const { return scenario_; }

 private:
  void adjust(double value);

  const Scenario& scenario_;
  const Started& started_;
  Totals window_;
  std::uint32_t users_;
  Seconds judged_at_s_;
  std::uint32_t decisions_ = 0;
  std::uint32_t readings_ = 0;
  bool settled_ = false;
};

}  // namespace muster::load
