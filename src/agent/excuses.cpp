#include "agent/excuses.h"

#include "agent/shutdown.h"
#include "platform/mishaps.h"
#include "platform/process.h"

namespace muster {

using platform::Mishap;

std::optional<std::string> Excuses::find(const Failure& failure) {
  if (stop_.is_raised()) return "";
  if (std::optional<std::string> shortage = find_shortage(failure)) {
    site_.throttle->narrow();
    platform::dismiss_idle_supervisors();
    return shortage;
  }
  if (std::optional<std::string> filled = platform::mishap_since(Mishap::filled_disk, disk_cleared_at_)) return filled;
  if (!disks_) watch_disks({});
  if (std::string trouble = disks_->excuse(failure); !trouble.empty()) return trouble;
  disk_cleared_at_ = steady_now();
  if (is_shutting_down(site_, stop_, failure)) return "";
  return platform::mishap_since(Mishap::lost_supervisor, began_at_);
}

std::optional<std::string> Excuses::find_shortage(const Failure& failure) const {
  if (std::optional<std::string> shortage = platform::mishap_since(Mishap::shortage, began_at_)) return shortage;
  if (platform::is_short_of_descriptors()) return "Muster is at its limit of open files";
  // Tests share a limit on processes with Muster and with each other, so only one that was alone can be at fault.
  if (failure.mentions({"Cannot fork", "fork: retry", "fork: Resource temporarily", "can't start new thread"}) &&
      !site_.throttle->is_alone_since(steady_now() - failure.lasted_s)) {
    return "the tests together reached the limit on processes";
  }
  return std::nullopt;
}

}  // namespace muster
