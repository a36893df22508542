#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "model/lease_times.h"

namespace muster {

/// Works out how many leases must wait for each slot, so that none idles while word goes to a distant controller and
/// back.
class Lookahead {
 public:
  /// The least is the link's own. The rest is waiting, which more leases would not shorten.
  void add_round_trip(Seconds round_trip_s) { round_trip_s_ = std::min(round_trip_s_, round_trip_s); }
  void forget_link() { round_trip_s_ = never; }
  Seconds round_trip_s() const { return round_trip_s_ == never ? 0 : round_trip_s_; }

  void add_lease(Seconds took_s) { lease_s_ = (lease_s_.value_or(took_s) + took_s) / 2; }

  /// For leases that are still at work.
  void leases_take_at_least(Seconds least_s) { lease_s_ = std::max(lease_s_.value_or(0), least_s); }
  void forget_leases() { lease_s_.reset(); }

  std::uint32_t leases_for_each_slot() const {
    if (round_trip_s() < shortest_round_trip_s) return 0;
    if (!lease_s_) return 1;
    if (*lease_s_ > most_round_trips_in_a_lease * round_trip_s_) return 0;
    const double needed = std::ceil(margin * round_trip_s_ / std::max(*lease_s_, 1e-6));
    return static_cast<std::uint32_t>(std::min<double>(needed, most_leases_ahead));
  }

 private:
  // A waiting lease keeps more urgent work waiting too, which is worth it only where a slot would idle noticeably.
  static constexpr Seconds shortest_round_trip_s = 0.005;
  static constexpr double most_round_trips_in_a_lease = 100;
  static constexpr double margin = 2;

  Seconds round_trip_s_ = never;
  std::optional<Seconds> lease_s_;
};

}  // namespace muster
