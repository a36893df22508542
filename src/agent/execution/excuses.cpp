#include "agent/execution/excuses.h"

#include <future>
#include <system_error>
#include <thread>
#include <vector>

#include "agent/environment/shutdown.h"
#include "platform/mishaps.h"
#include "platform/process.h"

namespace muster {
namespace {

using platform::Mishap;

/// Threads count against the same limit.
bool has_room_for_processes() {
  constexpr int fair_share = 16;
  std::vector<std::jthread> threads;
  std::promise<void> counted;  // Its end releases them.
  const std::shared_future<void> released = counted.get_future();
  try {
    for (int count = 0; count < fair_share; ++count) threads.emplace_back([released] { released.wait(); });
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> Excuses::find(const Failure& failure) {
  if (stop_.is_raised()) return "";
  if (std::optional<std::string> shortage = find_shortage(failure)) {
    agent_context_.throttle->narrow();
    platform::dismiss_idle_supervisors();
    return shortage;
  }
  if (std::optional<std::string> filled = platform::mishap_since(Mishap::filled_disk, disk_cleared_at_)) return filled;
  if (!disks_) watch_disks({});
  if (std::string trouble = disks_->excuse(failure); !trouble.empty()) return trouble;
  disk_cleared_at_ = steady_now();
  if (is_shutting_down(agent_context_, stop_, failure)) return "";
  return platform::mishap_since(Mishap::lost_supervisor, began_at_);
}

std::optional<std::string> Excuses::find_shortage(const Failure& failure) const {
  if (std::optional<std::string> shortage = platform::mishap_since(Mishap::shortage, began_at_)) return shortage;
  if (platform::is_short_of_descriptors()) return "Muster is at its limit of open files";
  if (!failure.mentions({"Cannot fork", "fork: retry", "fork: Resource temporarily", "can't start new thread"}))
    return std::nullopt;
  // Tests share the limit with Muster and with each other. Unless it is far off, only one that was alone can be at
  // fault.
  constexpr std::uint64_t ample_limit = 8192;
  const bool had_its_share = platform::process_limit() >= ample_limit ||
                             agent_context_.throttle->is_alone_since(steady_now() - failure.lasted_s);
  if (had_its_share && has_room_for_processes()) return std::nullopt;
  return "Muster and its tests together reached the limit on processes";
}

}  // namespace muster
