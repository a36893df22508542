#include "load/engine/machine.h"

#include <algorithm>
#include <utility>

#include "platform/system.h"

namespace muster::load {

std::map<std::string, double> Machine::read() {
  using Counters = platform::MachineCounters;
  constexpr Seconds shortest_s = 0.1;
  constexpr double megabyte = 1 << 20;
  const Seconds elapsed_s = steady_now() - read_at_;
  if (elapsed_s < shortest_s) return {};
  read_at_ += elapsed_s;
  const Counters now = platform::read_counters();
  const Counters before = std::exchange(before_, now);
  const auto rise = [&](double Counters::* counter) { return std::max(now.*counter - before.*counter, 0.0); };
  const auto rate = [&](double Counters::* in, double Counters::* out) {
    return (rise(in) + rise(out)) / megabyte / elapsed_s;
  };
  return {{"cpu_percent", 100 * rise(&Counters::cpu_busy) / std::max(rise(&Counters::cpu_total), 1.0)},
          {"memory_available_mb", (static_cast<double>(platform::memory_bytes()) - now.memory_used_bytes) / megabyte},
          {"disk_mb_per_s", rate(&Counters::disk_read_bytes, &Counters::disk_written_bytes)},
          {"network_mb_per_s", rate(&Counters::network_received_bytes, &Counters::network_sent_bytes)}};
}

}  // namespace muster::load
