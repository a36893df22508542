#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/load/events.h"
#include "platform/sockets.h"

namespace muster::load {

/// The addresses and ports from which an agent's users connect.
class SourceAddresses {
 public:
  /// Throws Error for a range that makes no sense.
  explicit SourceAddresses(const Assignment& assignment);
  SourceAddresses(const SourceAddresses&) = delete;
  SourceAddresses& operator=(const SourceAddresses&) = delete;

  /// Takes the addresses that it added off the adapter.
  ~SourceAddresses();

  bool has_range() const { return count_ > 0; }
  platform::SocketSource usual() const { return ports_; }

  /// The source of one more user. It checks the address, adds it to the adapter if it must, and throws Error.
  platform::SocketSource next();

  /// Call every few seconds, or the added addresses lapse.
  void renew();

 private:
  std::string adapter_;
  platform::SocketSource ports_;
  std::uint32_t first_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t given_ = 0;
  std::vector<std::uint32_t> added_;
  Seconds renewed_at_ = steady_now();
};

}  // namespace muster::load
