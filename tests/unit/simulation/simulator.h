#pragma once

#include <cstdint>
#include <string>

namespace muster {

/// Runs a small lab through crashes, freezes, partitions, delays, repeated messages, lost commits, full disks, failing
/// tear-downs and differing listings, all drawn from `seed`. The Scheduler and each agent's LeaseState are the
/// production ones; the clock, network, store and tests are not. Returns the first promise that was broken, or nothing.
std::string simulate(std::uint64_t seed);

}  // namespace muster
