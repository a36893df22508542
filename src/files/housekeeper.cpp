#include "files/housekeeper.h"

#include <chrono>
#include <string>

#include "base/log.h"

namespace muster {
namespace {

constexpr int rest_per_work = 30;
constexpr std::chrono::nanoseconds longest_rest = std::chrono::minutes(2);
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
    const auto started = std::chrono::steady_clock::now();
    try {
      task(stop);
    } catch (const std::exception& error) {
      log_warning(std::string("cannot clear old files away: ") + error.what());
    }
    const auto took = std::chrono::steady_clock::now() - started;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, std::min(took * rest_per_work, longest_rest), [] { return false; });
    changed_.wait_for(lock, stop, longest_idle, [this] { return nudged_; });
    nudged_ = false;
  } while (!stop.stop_requested());
}

}  // namespace muster
