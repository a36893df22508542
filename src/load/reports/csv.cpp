#include <fmt/core.h>

#include "load/reports/reports.h"

namespace muster::load {

void write_csv(const RunView& /*run*/, const View& view, std::ostream& out) {
  const auto milliseconds = [](const PackedHistogram& times, double percent) {
    const std::optional<Seconds> time_s = unpacked(times).percentile(percent);
    return time_s ? fmt::format("{:.3f}", *time_s * 1000) : "";
  };
  out << "from_s,to_s,warm_up,users,requests,errors,failed_connections,iterations_planned,iterations_sent,"
         "p50_ms,p95_ms,p99_ms,max_ms,connect_p95_ms,tls_p95_ms,first_byte_p95_ms\r\n";
  for (const Point& second : view.seconds()) {
    if (second.from_s == never) continue;
    out << fmt::format("{:.3f},{:.3f},{},{},{},{},{},{},{}", second.from_s, second.to_s, second.warming, second.users(),
                       second.requests, second.errors, second.failed_connections, second.arrivals_due,
                       second.arrivals_sent);
    for (const double percent : {50, 95, 99, 100}) out << ',' << milliseconds(second.latency, percent);
    for (const PackedHistogram* times : {&second.connect, &second.tls, &second.first_byte})
      out << ',' << milliseconds(*times, 95);
    out << "\r\n";
  }
}

}  // namespace muster::load
