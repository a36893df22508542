#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "net/link.h"
#include "net/loop.h"
#include "protocol/wire.h"

namespace muster {

/// Sends an agent's reports in order: at once when they are few, and gathered when they are many.
class Outbox {
 public:
  /// `loop` serves its timer, and must stop before the outbox goes.
  Outbox(net::Link& link, net::Loop& loop, Hello hello);

  void add(Report report);

  /// For what the controller is waiting for.
  void send_now(Report report);

  /// Blocks while too much is not yet stored, which holds back tests that print faster than the store can write.
  void wait_for_room();
  void acknowledged(std::uint64_t messages);

  /// Drops all later reports.
  void shut();

 private:
  void flush();

  net::Link& link_;
  net::Loop& loop_;
  std::mutex mutex_;
  std::condition_variable room_;
  AgentMessage pending_;
  std::size_t pending_bytes_ = 0;
  std::deque<std::size_t> unacknowledged_;  ///< The size of each such message.
  std::size_t unacknowledged_bytes_ = 0;
  std::uint64_t sent_ = 0;
  Seconds flushed_at_ = 0;
  bool timer_set_ = false;
  bool shut_ = false;
};

}  // namespace muster
