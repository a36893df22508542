#include "agent/outbox.h"

#include "protocol/codec.h"

namespace muster {
namespace {

constexpr Seconds gathering_time_s = 0.002;
constexpr std::size_t most_pending_bytes = std::size_t{1} << 20;
constexpr std::size_t most_unacknowledged_bytes = std::size_t{8} << 20;

}  // namespace

Outbox::Outbox(net::Link& link, net::Loop& loop, Hello hello) : link_(link), loop_(loop), pending_{std::move(hello)} {
  flush();
}

void Outbox::add(Report report) {
  const std::scoped_lock lock(mutex_);
  if (const auto* ended = std::get_if<TestEnded>(&report)) {
    pending_bytes_ += ended->attempt.output.size() + ended->attempt.message.size();
    const auto* started = pending_.reports.empty() ? nullptr : std::get_if<TestStarted>(&pending_.reports.back());
    if (started != nullptr && started->lease == ended->lease && started->test == ended->test)
      pending_.reports.pop_back();
  }
  pending_.reports.push_back(std::move(report));
  if (pending_bytes_ > most_pending_bytes || steady_now() - flushed_at_ > gathering_time_s) {
    flush();
  } else if (!std::exchange(timer_set_, true)) {
    loop_.after(gathering_time_s, [this] {
      const std::scoped_lock inner(mutex_);
      timer_set_ = false;
      if (!pending_.reports.empty()) flush();
    });
  }
}

void Outbox::send_now(Report report) {
  const std::scoped_lock lock(mutex_);
  pending_.reports.push_back(std::move(report));
  flush();
}

void Outbox::flush() {
  std::string bytes = encode(std::exchange(pending_, {}));
  pending_bytes_ = 0;
  flushed_at_ = steady_now();
  if (shut_) return;
  ++sent_;
  unacknowledged_.push_back(bytes.size());
  unacknowledged_bytes_ += bytes.size();
  link_.send(std::move(bytes));
}

void Outbox::wait_for_room() {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return shut_ || unacknowledged_bytes_ <= most_unacknowledged_bytes; });
}

void Outbox::acknowledged(std::uint64_t messages) {
  const std::scoped_lock lock(mutex_);
  while (!unacknowledged_.empty() && sent_ - unacknowledged_.size() < messages) {
    unacknowledged_bytes_ -= unacknowledged_.front();
    unacknowledged_.pop_front();
  }
  room_.notify_all();
}

void Outbox::shut() {
  const std::scoped_lock lock(mutex_);
  shut_ = true;
  room_.notify_all();
}

}  // namespace muster
