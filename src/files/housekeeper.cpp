#include "files/housekeeper.h"

#include <chrono>
#include <string>

#include "base/log.h"
#include "base/repeating.h"

namespace muster {
namespace {

constexpr int rest_per_work = 30;
constexpr Seconds longest_rest_s = 120;
constexpr std::chrono::hours longest_idle{1};

}  // namespace

void Housekeeper::start(Task task) {
  thread_ = std::jthread([this, task = std::move(task)](const std::stop_token& stop) { work(task, stop); });
}

void Housekeeper::nudge() {
  const std::scoped_lock lock(mutex_);
  nudged_ = true;
  changed_.notify_all();
}

void Housekeeper::work(const Task& task, const std::stop_token& stop) {
  do {
    const Seconds started_at = steady_now();
    try {
      task(stop);
    } catch (const std::exception& error) {
      log_warning(std::string("cannot clear old files away: ") + error.what());
    }
    pause_for(std::min((steady_now() - started_at) * rest_per_work, longest_rest_s), stop);
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, longest_idle, [this] { return nudged_; });
    nudged_ = false;
  } while (!stop.stop_requested());
}

}  // namespace muster
