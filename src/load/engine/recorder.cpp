#include "load/engine/recorder.h"

#include <algorithm>

#include "load/model/schedule.h"

namespace muster::load {

Recorder::Recorder(const Scenario& scenario, Seconds warm_up_s, Tallies& tallies)
    : has_rate_(scenario.rate > 0), from_s_(warm_up_s), to_s_(scenario.end_s > 0 ? scenario.end_s : never) {
  for (const Window& window : windows_of(scenario, warm_up_s)) {
    if (!window.stage.empty())
      stages_.emplace_back(window.to_s, &tallies.series[{SeriesKind::stage, scenario.name, window.stage}]);
  }
}

void Recorder::count(Series& series, const Observation& seen) const {
  ++(seen.reached_server ? series.count : series.failed_connections);
  if (seen.reached_server && (seen.began_at < from_s_ || seen.began_at >= to_s_)) ++series.outside_window;
  if (seen.failed) ++series.errors;
  if (seen.failed && !seen.timed_out) return;
  series.latency.record(seen.service_s + seen.late_s);
  if (has_rate_) series.service.record(seen.service_s);
}

void Recorder::count_request(Series& series, const Observation& seen, const std::string& error) const {
  count(series, seen);
  if (seen.failed) series.blame(error);
  if (stages_.empty() || !seen.is_recorded) return;
  const auto stage = std::upper_bound(stages_.begin(), stages_.end() - 1, seen.began_at,
                                      [](Seconds time, const auto& entry) { return time < entry.first; });
  count(*stage->second, seen);
}

}  // namespace muster::load
