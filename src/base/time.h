#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

/// A length of time, or a reading of one of the two clocks below.
using Seconds = double;

inline constexpr Seconds never = std::numeric_limits<Seconds>::infinity();

/// A clock for measuring and for deadlines.
Seconds steady_now();

/// Time since 1970, for records.
Seconds unix_now();

/// Reads "500ms", "2s", "10m", "1h" or "1m30s". Throws InputError.
Seconds parse_duration(std::string_view text);

/// "12ms", "3.4s", "2m05s", "1h02m".
std::string format_duration(Seconds duration);

/// "2027-01-02T08:30:00", in UTC.
std::string format_utc(Seconds unix_time);

/// "2027-01-02T08:30:00.125Z".
std::string format_timestamp(Seconds unix_time);

/// Reads .NET's "[d.]hh:mm:ss[.fffffff]".
std::optional<Seconds> parse_time_span(const std::string& written);

}  // namespace muster
