#include "scheduling/queue/pace.h"

#include <algorithm>

namespace muster {
namespace {

constexpr Seconds first_guess_s = 0.1;

// For work that can be taken back, or that holds no surprise.
constexpr Seconds longest_safe_batch_s = 1;

// A batch of 20 start-ups loses 5% to starting. Within 10 of the end, one more round costs more than it evens out.
constexpr double start_ups_in_a_batch = 20;
constexpr double start_ups_in_the_last_round = 10;

Seconds blend(Seconds old_s, Seconds new_s) { return old_s == 0 ? new_s : (old_s + new_s) / 2; }

}  // namespace

void Pace::add_test(GroupId group, Seconds duration_s, Seconds setup_s) {
  if (group >= groups_.size()) groups_.resize(group + 1);
  for (Sum* sum : {&all_, &groups_[group]}) {
    sum->total_s += std::max(duration_s, shortest_test_s);
    sum->setup_s = std::max(sum->setup_s, setup_s);
    ++sum->samples;
  }
}

void Pace::add_lease(Seconds idle_s, std::size_t units) {
  idle_s = std::max(idle_s, 0.0);
  if (!recallable) {
    start_up_s_ = blend(start_up_s_, idle_s);
  } else if (units > 0) {
    per_unit_s_ = blend(per_unit_s_, idle_s / static_cast<double>(units));
    restart_s_ = std::max(restart_s_, idle_s);
  }
}

Seconds Pace::guess(GroupId group) const {
  return samples(group) > 0 ? groups_[group].total_s / groups_[group].samples : guess();
}

Seconds Pace::guess() const { return all_.samples > 0 ? all_.total_s / all_.samples : first_guess_s; }

Seconds batch_budget(const Pace& pace, GroupId first_group, Seconds horizon_s, bool all_known) {
  const Seconds start_up_s = pace.start_up_s() + pace.setup_s(first_group);
  const Seconds longest_s =
      std::max(start_ups_in_a_batch * start_up_s, pace.recallable || all_known ? longest_safe_batch_s : 0);
  if (horizon_s <= start_ups_in_the_last_round * start_up_s) return std::max(horizon_s, start_up_s / 4);
  return std::min(longest_s, horizon_s / 2);
}

}  // namespace muster
