#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "platform/sockets.h"

namespace muster::load {

class EventLoop;

/// Calls `expired` from its loop. Putting it off, as every request does with its time limit, costs almost nothing.
class Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  virtual ~Timer();

  void set(Seconds at);
  void cancel() { due_ = never; }
  Seconds due() const { return due_; }
  EventLoop& loop() const { return loop_; }

 private:
  friend class EventLoop;
  static constexpr std::size_t not_queued = -1;

  virtual void expired() = 0;

  EventLoop& loop_;
  Seconds due_ = never;
  std::size_t position_ = not_queued;
};

class Alarm final : public Timer {
 public:
  Alarm(EventLoop& loop, std::function<void()> action) : Timer(loop), action_(std::move(action)) {}

 private:
  void expired() override { action_(); }

  std::function<void()> action_;
};

class Watcher {
 public:
  virtual ~Watcher() = default;
  virtual void ready(const platform::Readiness& readiness) = 0;
};

/// One thread's sockets and timers. Its times count from the start of the run.
class EventLoop {
 public:
  struct Strain {
    Seconds busy_s = 0;
    Seconds stalled_s = 0;
  };

  /// `origin` is the start of the run on the steady clock.
  void run(Seconds origin);
  void stop() { stopped_ = true; }
  Seconds now() const { return steady_now() - origin_; }

  /// The only member for other threads.
  void post(std::function<void()> action);

  int watch(const platform::Socket& socket, Watcher& watcher) { return poller_.watch(socket, &watcher); }

  /// Keeps a watcher until no event of this pass can name it.
  void retire(std::unique_ptr<Watcher> watcher) { retired_.push_back(std::move(watcher)); }

  Strain take_strain();

 private:
  friend class Timer;

  struct Entry {
    Seconds at;
    Timer* timer;
  };

  void settle(std::size_t position, Entry entry);
  void remove(Timer& timer);
  void fire_timers();
  void run_posted();
  void count_strain();

  platform::Poller poller_;
  std::vector<Entry> heap_;
  std::vector<std::unique_ptr<Watcher>> retired_;
  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
  Seconds origin_ = 0;
  Seconds counted_until_ = 0;
  Seconds behind_since_ = 0;
  Seconds stall_counted_until_ = 0;
  Strain strain_;
  bool stopped_ = false;
};

}  // namespace muster::load
