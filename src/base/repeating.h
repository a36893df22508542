#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>
#include "base/error.h"
#include "base/time.h"

namespace muster {

// Doing something again: at intervals, or until it works.

/// Sleeps, and says whether it was left to: false once a stop is requested.
bool pause_for(Seconds duration_s, const std::stop_token& stop = {});

/// Calls `task` after each pause, until the thread is destroyed.
std::jthread repeat_every(Seconds pause_s, std::function<void()> task);

struct Backoff {
  Seconds first_pause_s = 0.1;
  Seconds longest_pause_s = first_pause_s;
  Seconds patience_s = never;  ///< From the first failure.

  /// False gives up at once.
  std::function<bool(Seconds)> pause = [](Seconds duration_s) { return pause_for(duration_s); };
};

/// Calls `attempt` until it returns. An Error is thrown on if it is not `transient`, or when the backoff gives up.
template <class Attempt, class Predicate>
auto retry(const Backoff& backoff, Predicate transient, const Attempt& attempt) {
  std::optional<Seconds> deadline;
  for (Seconds pause_s = backoff.first_pause_s;; pause_s = std::min(2 * pause_s, backoff.longest_pause_s)) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (!deadline) deadline = steady_now() + backoff.patience_s;
      if (!transient(error) || steady_now() >= *deadline || !backoff.pause(pause_s)) throw;
    }
  }
}

}  // namespace muster
