#pragma once

#include <optional>
#include <vector>

#include "load/control/verdict.h"

namespace muster::load {

/// Finds the highest rate at which the thresholds hold, by doubling and then halving the gap. Each trial is judged as a
/// run of its own, and begins once every response of the one before has come.
class RateSearcher {
 public:
  /// `plan` must outlive it.
  RateSearcher(const LoadPlan& plan, const Started& started);

  /// True if the sample ended a trial.
  bool observe(const Sample& sample);
  void steer(Steering& steering) const;

  /// The judgement of the best trial, or of the lowest if none held.
  Judgement judgement(Ending ending) const;

 private:
  void begin_trial(double rate);
  void end_trial();

  const LoadPlan& plan_;
  const Scenario& scenario_;
  Started started_;
  Totals totals_;
  std::map<std::string, std::uint32_t> trials_done_;  ///< By each agent that generates load.
  std::vector<Trial> trials_;
  Judgement best_;
  double rate_ = 0;
  std::optional<double> held_;
  std::optional<double> broke_;
  bool is_over_ = false;
};

}  // namespace muster::load
