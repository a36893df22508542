#pragma once

// What an administrator can set in controller.toml.

#include <cstdint>
#include <optional>
#include <vector>

#include "controller/hooks.h"
#include "model/lease_times.h"
#include "net/server.h"
#include "pools/settings.h"

namespace muster {

inline constexpr Seconds day_s = 24 * 3600;

/// How long and how much a controller keeps of runs that have ended.
struct Retention {
  Seconds runs_s = 180 * day_s;
  std::uint32_t most_runs = 20'000;
  Seconds artifacts_s = 30 * day_s;
  std::uint64_t artifact_bytes = std::uint64_t{20} << 30;
  std::uint64_t output_bytes = std::uint64_t{20} << 30;  ///< As it is stored, compressed.
  std::uint64_t shipped_bytes = std::uint64_t{20} << 30;
};

inline constexpr Retention local_retention{90 * day_s, 500, 14 * day_s, std::uint64_t{2} << 30, std::uint64_t{2} << 30};

struct ControllerSettings {
  std::vector<Hook> hooks;
  Retention retention;
  net::ConnectionLimits connections;
  std::vector<pools::Settings> pools;
  std::optional<net::Address> proxy;
  LeaseTimes lease_times;
};

}  // namespace muster
