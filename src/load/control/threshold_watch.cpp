#include "load/control/threshold_watch.h"

#include <fmt/core.h>

#include "load/control/verdict.h"
#include "load/model/measures.h"

namespace muster::load {

std::optional<std::string> ThresholdWatch::observe(const Sample& sample, const Totals& alone, const Totals& so_far) {
  for (const Threshold& threshold : thresholds_) {
    if (!threshold.only_warns && !threshold.abort_after_s) continue;
    const std::optional<double> value = value_for(threshold, threshold.only_warns ? alone : so_far);
    if (!value || holds(*value, threshold.comparison, threshold.limit)) {
      broken_since_s_.erase(&threshold);
    } else if (threshold.only_warns) {
      Breach& breach = breaches_.try_emplace(&threshold, Breach{0, *value, sample.from_s}).first->second;
      ++breach.samples;
      if (holds(breach.worst, threshold.comparison, *value)) breach.worst = *value;
    } else if (const Seconds since_s = broken_since_s_.try_emplace(&threshold, sample.from_s).first->second;
               sample.to_s - since_s >= *threshold.abort_after_s) {
      return fmt::format("aborted after {}, because \"{}\" had been broken since {}", format_duration(sample.to_s),
                         threshold.text, format_duration(since_s));
    }
  }
  return std::nullopt;
}

std::vector<Problem> ThresholdWatch::warnings() const {
  std::vector<Problem> notes;
  notes.reserve(breaches_.size());
  for (const auto& [threshold, breach] : breaches_) {
    notes.push_back({Severity::note, "",
                     fmt::format("warning: \"{}\" did not hold in {}, from {}; the worst was {}", threshold->text,
                                 counted(breach.samples, "sample"), format_duration(breach.first_at_s),
                                 format_amount(threshold->measure.metric, breach.worst))});
  }
  return notes;
}

}  // namespace muster::load
