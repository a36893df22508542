#include "base/repeating.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace muster {

bool pause_for(Seconds duration_s, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  return !stopped.wait_for(lock, stop, std::chrono::duration<Seconds>(duration_s),
                           [&] { return stop.stop_requested(); });
}

std::jthread repeat_every(Seconds pause_s, std::function<void()> task) {
  return std::jthread([pause_s, task = std::move(task)](const std::stop_token& stop) {
    while (pause_for(pause_s, stop)) task();
  });
}

}  // namespace muster
