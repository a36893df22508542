#include "controller/api/failed_logins.h"

namespace muster {
namespace {

constexpr std::size_t most_addresses = 1000;

}  // namespace

std::size_t FailedLogins::add(const std::string& address, Seconds now) {
  const std::scoped_lock lock(mutex_);
  if (now >= minute_ends_) {
    counts_.clear();
    minute_ends_ = now + 60;
  }
  // Further addresses share one count.
  return ++counts_[counts_.size() < most_addresses || counts_.contains(address) ? address : ""];
}

}  // namespace muster
