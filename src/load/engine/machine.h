#pragma once

#include <map>
#include <string>

#include "base/time.h"
#include "platform/inspection.h"

namespace muster::load {

/// This machine's counters, by the names that thresholds use.
class Machine {
 public:
  /// Since the last reading. Empty if that was too recent for the system to have counted.
  std::map<std::string, double> read();

 private:
  platform::MachineCounters before_ = platform::read_counters();
  Seconds read_at_ = steady_now();
};

}  // namespace muster::load
