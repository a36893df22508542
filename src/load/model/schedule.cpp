#include "load/model/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace muster::load {
namespace {

// Keeps rounding from adding an iteration at the very end.
constexpr Seconds rounding_s = 1e-9;

}  // namespace

Seconds Arrivals::time_of(std::uint64_t number) const {
  auto left = static_cast<double>(number);
  Seconds time = stages.empty() ? start_s + left / rate : never;
  Seconds from_s = start_s;
  double before = 0;
  for (const Stage& stage : stages) {
    const double within = (before + stage.target) / 2 * stage.over_s;
    if (left < within) {
      // Solves left = before * t + slope * t * t / 2, in the form that holds for a slope of 0 too.
      const double slope = (stage.target - before) / stage.over_s;
      time =
          from_s + (left == 0 ? 0 : 2 * left / (before + std::sqrt(std::max(before * before + 2 * slope * left, 0.0))));
      break;
    }
    left -= within;
    from_s += stage.over_s;
    before = stage.target;
  }
  return time < end_s - rounding_s ? time : never;
}

std::uint64_t Arrivals::count_before(Seconds time) const {
  Seconds left_s = std::max(std::min(time, end_s) - start_s - rounding_s, 0.0);
  double count = stages.empty() ? left_s * rate : 0;
  double before = 0;
  for (const Stage& stage : stages) {
    const Seconds part_s = std::min(left_s, stage.over_s);
    if (part_s > 0) count += (before + (stage.target - before) * part_s / stage.over_s / 2) * part_s;
    left_s -= part_s;
    before = stage.target;
  }
  return static_cast<std::uint64_t>(std::ceil(count));
}

Seconds next_active_time(const Scenario& scenario, std::uint32_t user, Seconds from) {
  Seconds start_s = scenario.start_s;
  double before = 0;
  for (const Stage& stage : scenario.stages) {
    const bool at_start = before > user;
    const bool at_end = stage.target > user;
    const Seconds end_s = start_s + stage.over_s;
    if (at_start || at_end) {
      const Seconds crossing_s =
          at_start == at_end ? 0 : start_s + stage.over_s * (user - before) / (stage.target - before);
      const Seconds first = std::max(from, at_start ? start_s : crossing_s);
      if (first < (at_end ? end_s : crossing_s)) return first;
    }
    start_s = end_s;
    before = stage.target;
  }
  return never;
}

std::string stage_name(const Scenario& scenario, std::size_t index) {
  const Stage& stage = scenario.stages[index];
  return fmt::format("{:>{}}: {} to {}{}", index + 1, std::to_string(scenario.stages.size()).size(),
                     format_duration(stage.over_s), stage.target, scenario.rate > 0 ? "/s" : " users");
}

std::vector<Window> windows_of(const Scenario& scenario, Seconds warm_up_s) {
  Seconds end_s = scenario.end_s;
  if (scenario.rate > 0 && scenario.iterations > 0) {
    const Arrivals arrivals{scenario.start_s, end_s > 0 ? end_s : never, scenario.rate, scenario.stages};
    if (const Seconds time = arrivals.time_of(scenario.iterations); time != never) end_s = time;
  }
  std::vector<Window> windows{{scenario.name, "", std::max(scenario.start_s, warm_up_s), end_s}};
  Seconds from_s = scenario.start_s;
  for (std::size_t index = 0; index < scenario.stages.size(); ++index) {
    const Seconds to_s = from_s + scenario.stages[index].over_s;
    windows.push_back({scenario.name, stage_name(scenario, index), std::max(from_s, warm_up_s), std::min(to_s, end_s)});
    from_s = to_s;
  }
  return windows;
}

}  // namespace muster::load
