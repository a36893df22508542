#pragma once

#include <cstdint>

#include "load/model/totals.h"

namespace muster::load {

/// Moves the users of a goal-based scenario towards the number that keeps one figure in its range.
class GoalSeeker {
 public:
  /// `scenario` must outlive it.
  GoalSeeker(const Scenario& scenario, const Started& started)
      : scenario_(scenario),
        started_{.participants = started.participants, .end_s = started.end_s},
        window_(started_),
        users_(scenario.initial_users),
        judged_at_s_(scenario.start_s) {}

  void observe(Sample sample);
  std::uint32_t users() const { return users_; }

  /// Whether it has had to decide, and never had a figure to go by.
  bool was_blind() const { return decisions_ > 0 && readings_ == 0; }
  /// What it found, in a sentence.
  std::string answer() const;

  const Scenario& scenario() const { return scenario_; }

 private:
  void adjust(double value);

  const Scenario& scenario_;
  Started started_;
  Totals window_;
  std::uint32_t users_;
  Seconds judged_at_s_;
  std::uint32_t decisions_ = 0;
  std::uint32_t readings_ = 0;
  bool settled_ = false;
  std::optional<std::uint32_t> met_with_;  ///< The users at the latest reading in range.
};

}  // namespace muster::load
