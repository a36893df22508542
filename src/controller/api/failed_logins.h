#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "base/time.h"

namespace muster {

/// Counts the bad tokens that each address has offered in the current minute. Any thread may call it.
class FailedLogins {
 public:
  static constexpr std::size_t most_in_a_minute = 20;

  /// Returns the count, this one included.
  std::size_t add(const std::string& address, Seconds now);

 private:
  std::mutex mutex_;
  std::map<std::string, std::size_t> counts_;
  Seconds minute_ends_ = 0;
};

}  // namespace muster
