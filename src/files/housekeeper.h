#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

namespace muster {

/// Does a task on a thread of its own: at the start, when nudged, and every hour. It rests long enough between rounds
/// that a large cache costs little. A task should return soon after it is asked to stop; its errors are only logged.
class Housekeeper {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  void start(Task task);
  void nudge();

 private:
  void work(const Task& task, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool nudged_ = false;
  std::jthread thread_;
};

}  // namespace muster
