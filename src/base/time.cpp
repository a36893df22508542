#include "base/time.h"

#include <fmt/chrono.h>

#include <chrono>
#include <cmath>

#include <algorithm>
#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

template <class Clock>
Seconds read_clock() {
  return std::chrono::duration<Seconds>(Clock::now().time_since_epoch()).count();
}

}  // namespace

Seconds steady_now() { return read_clock<std::chrono::steady_clock>(); }

Seconds unix_now() { return read_clock<std::chrono::system_clock>(); }

Seconds parse_duration(std::string_view text) {
  static const std::map<std::string, Seconds> units{{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  constexpr std::string_view digits = "0123456789.";
  std::string_view rest = trim(text);
  if (rest == "0") return 0;
  Seconds total = 0;
  for (bool first = true; first || !rest.empty(); first = false) {
    const std::size_t unit_start = std::min(rest.find_first_not_of(digits), rest.size());
    const std::size_t unit_end = std::min(rest.find_first_of(digits, unit_start), rest.size());
    const std::optional<double> amount = parse_number(rest.substr(0, unit_start));
    const auto unit = units.find(lower(trim(rest.substr(unit_start, unit_end - unit_start))));
    if (!amount || unit == units.end()) {
      throw InputError(fmt::format("\"{}\" is not a duration", text), "write a number and a unit: 500ms, 2s, 10m, 1h");
    }
    total += *amount * unit->second;
    rest.remove_prefix(unit_end);
  }
  return total;
}

std::string format_duration(Seconds duration) {
  if (duration < 0.9995) return fmt::format("{:.0f}ms", duration * 1000);
  if (duration < 59.95) return fmt::format("{:.1f}s", duration);
  const long long whole = std::llround(duration);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_utc(Seconds unix_time) {
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(unix_time));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", time.tm_year + 1900, time.tm_mon + 1, time.tm_mday,
                     time.tm_hour, time.tm_min, time.tm_sec);
}

std::string format_timestamp(Seconds unix_time) {
  return fmt::format("{}.{:03}Z", format_utc(unix_time), static_cast<int>(std::fmod(unix_time, 1) * 1000));
}

std::optional<Seconds> parse_time_span(const std::string& written) {
  const Strings parts = split(written, ':');
  if (parts.size() != 3) return std::nullopt;
  const Strings days_and_hours = split(parts[0], '.');
  const std::optional<double> days = days_and_hours.size() == 2 ? parse_number(days_and_hours.front()) : 0;
  const std::optional<double> hours = parse_number(days_and_hours.back());
  const std::optional<double> minutes = parse_number(parts[1]);
  const std::optional<double> seconds = parse_number(parts[2]);
  if (!days || !hours || !minutes || !seconds) return std::nullopt;
  return std::max(((*days * 24 + *hours) * 60 + *minutes) * 60 + *seconds, 0.0);
}

}  // namespace muster
