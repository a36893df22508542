#pragma once

#include <string>
#include <utility>
#include <vector>

#include "load/model/totals.h"

namespace muster::load {

/// How a request, a page, a transaction or a test ended.
struct Observation {
  Seconds began_at = 0;  ///< Under a rate, the planned start of its iteration.
  Seconds service_s = 0;
  Seconds late_s = 0;  ///< How long after its planned start it began.
  bool failed = false;
  bool timed_out = false;
  bool reached_server = true;
  bool is_recorded = true;  ///< Otherwise it is no part of its stage.
};

/// Counts what the users of one scenario do.
class Recorder {
 public:
  Recorder(const Scenario& scenario, Seconds warm_up_s, Tallies& tallies);

  /// `error` is empty unless it failed.
  void count_request(Series& series, const Observation& seen, const std::string& error) const;
  void count(Series& series, const Observation& seen) const;

  /// What begins from then on is no part of a rate.
  void close_window(Seconds at) { to_s_ = std::min(to_s_, at); }

 private:
  bool has_rate_;
  Seconds from_s_;
  Seconds to_s_;
  std::vector<std::pair<Seconds, Series*>> stages_;  ///< Each with its end.
};

}  // namespace muster::load
