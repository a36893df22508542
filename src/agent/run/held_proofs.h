#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "model/messages.h"

namespace muster {

/// Holds the proofs of hosts back while their passes are in doubt, without keeping any slot waiting. Those that are
/// still in doubt when the agent is told to end are dropped, so their tests run again. Any thread may use it.
class HeldProofs {
 public:
  using Proofs = std::vector<HostClosed>;

  /// While `is_suspect`, proofs wait for `release_all`.
  HeldProofs(std::function<void(Proofs)> release, std::function<bool()> is_suspect)
      : release_(std::move(release)), is_suspect_(std::move(is_suspect)) {}

  /// Applies to the proofs that are added from now on.
  void doubt_for(Seconds time_s);
  void add(Proofs proofs);

  /// Blocks until all doubt so far is over, or `is_stopped`.
  void wait_out(const std::function<bool()>& is_stopped);
  void release_all();

 private:
  struct Held {
    Proofs proofs;
    Seconds passed_at = 0;
    Seconds due_at = 0;
  };

  void release_in_time(const std::stop_token& stop);
  void take_front();

  std::function<void(Proofs)> release_;
  std::function<bool()> is_suspect_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  Seconds passed_at_ = -never;
  Seconds doubted_until_ = 0;
  std::deque<Held> held_;
  Proofs outlived_;
  std::jthread timer_;
};

}  // namespace muster
