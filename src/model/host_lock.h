#pragma once

// A source whose tests hold a host lock has one host at a time on each agent, which is given its whole share at once.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "model/test_case.h"

namespace muster {

inline constexpr std::string_view host_lock_start = "on the host of ";
inline constexpr std::string_view serial_host_lock_end = " (serial)";

inline Lock host_lock(const std::string& source, bool is_serial) {
  return {std::string(host_lock_start).append(source).append(is_serial ? serial_host_lock_end : ""), LockScope::agent};
}

inline bool has_host_lock(const std::vector<Lock>& locks) {
  return std::ranges::any_of(locks, [](const Lock& lock) { return lock.name.starts_with(host_lock_start); });
}

/// Whether that host runs one test at a time, where `--spread` would run several.
inline bool has_serial_host_lock(const std::vector<Lock>& locks) {
  return std::ranges::any_of(locks, [](const Lock& lock) {
    return lock.name.starts_with(host_lock_start) && lock.name.ends_with(serial_host_lock_end);
  });
}

}  // namespace muster
