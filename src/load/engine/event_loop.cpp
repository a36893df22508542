#include "load/engine/event_loop.h"

#include <algorithm>
#include <utility>

namespace muster::load {
namespace {

// A loop that keeps a ready socket or a timer waiting this long is measuring itself.
constexpr Seconds stall_s = 0.1;

}  // namespace

Timer::~Timer() {
  if (position_ != not_queued) loop_.remove(*this);
}

void Timer::set(Seconds at) {
  due_ = at;
  if (position_ == not_queued) {
    loop_.heap_.emplace_back();
    loop_.settle(loop_.heap_.size() - 1, {at, this});
  } else if (at < loop_.heap_[position_].at) {
    loop_.settle(position_, {at, this});
  }
}

void EventLoop::settle(std::size_t position, Entry entry) {
  const auto fill_from = [&](std::size_t other) {
    heap_[position] = heap_[other];
    heap_[position].timer->position_ = position;
    position = other;
  };
  while (position > 0 && entry.at < heap_[(position - 1) / 2].at) fill_from((position - 1) / 2);
  for (std::size_t child = 2 * position + 1; child < heap_.size(); child = 2 * position + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].at < heap_[child].at) ++child;
    if (heap_[child].at >= entry.at) break;
    fill_from(child);
  }
  heap_[position] = entry;
  entry.timer->position_ = position;
}

void EventLoop::remove(Timer& timer) {
  const std::size_t position = std::exchange(timer.position_, Timer::not_queued);
  const Entry last = heap_.back();
  heap_.pop_back();
  if (position < heap_.size()) settle(position, last);
}

void EventLoop::fire_timers() {
  // Timers set meanwhile wait for the next pass, so they cannot starve the sockets.
  const Seconds until = counted_until_;
  while (!heap_.empty() && heap_.front().at <= until && !stopped_) {
    Timer& timer = *heap_.front().timer;
    remove(timer);
    if (timer.due_ <= until) {
      timer.cancel();
      timer.expired();
    } else if (timer.due_ != never) {
      timer.set(timer.due_);
    }
  }
}

void EventLoop::post(std::function<void()> action) {
  const std::scoped_lock lock(posted_mutex_);
  posted_.push_back(std::move(action));
  poller_.wake();
}

void EventLoop::run_posted() {
  std::vector<std::function<void()>> actions;
  {
    const std::scoped_lock lock(posted_mutex_);
    actions.swap(posted_);
  }
  for (const auto& action : actions) action();
}

void EventLoop::count_strain() {
  const Seconds time = now();
  strain_.busy_s += time - std::exchange(counted_until_, time);
  if (time - behind_since_ < stall_s) return;
  strain_.stalled_s += time - std::max(behind_since_, std::exchange(stall_counted_until_, time));
}

EventLoop::Strain EventLoop::take_strain() {
  count_strain();
  return std::exchange(strain_, {});
}

void EventLoop::run(Seconds origin) {
  origin_ = origin;
  std::vector<platform::Readiness> ready;
  while (!stopped_) {
    const bool caught_up = ready.size() < platform::Poller::most_at_once;
    const Seconds wake_at = std::max(heap_.empty() ? never : heap_.front().at, counted_until_);
    poller_.wait(wake_at - counted_until_, ready);
    counted_until_ = now();
    // Oversleeping counts too: it is how a machine with no processor time to spare shows.
    if (caught_up) behind_since_ = std::min(counted_until_, wake_at);
    for (const platform::Readiness& readiness : ready) {
      if (readiness.owner == nullptr) {
        run_posted();
      } else {
        static_cast<Watcher*>(readiness.owner)->ready(readiness);
      }
    }
    fire_timers();
    retired_.clear();
    count_strain();
  }
}

}  // namespace muster::load
