#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/model/totals.h"
#include "model/run/events.h"

namespace muster::load {

/// Watches the thresholds that warn or abort while a run goes on.
class ThresholdWatch {
 public:
  /// `thresholds` must outlive it.
  explicit ThresholdWatch(const std::vector<Threshold>& thresholds) : thresholds_(thresholds) {}

  /// `alone` holds only `sample`, and `so_far` the whole run. Returns why the run must be aborted, if it must.
  std::optional<std::string> observe(const Sample& sample, const Totals& alone, const Totals& so_far);

  std::vector<Problem> warnings() const;

 private:
  struct Breach {
    std::uint32_t samples = 0;
    double worst = 0;
    Seconds first_at_s = 0;
  };

  const std::vector<Threshold>& thresholds_;
  std::map<const Threshold*, Breach> breaches_;
  std::map<const Threshold*, Seconds> broken_since_s_;
};

}  // namespace muster::load
