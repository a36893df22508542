#include "agent/run/held_proofs.h"

#include <algorithm>

#include "agent/environment/shutdown.h"
#include "platform/mishaps.h"

namespace muster {
namespace {

constexpr Seconds longest_nap_s = 0.02;

/// Zero once the doubt is over.
std::chrono::duration<Seconds> next_nap(Seconds ended_at, Seconds due_at) {
  const Seconds left_s = has_signs_against(ended_at) ? longest_nap_s : due_at - steady_now();
  return std::chrono::duration<Seconds>(std::clamp(left_s, 0.0, longest_nap_s));
}

}  // namespace

void HeldProofs::doubt_for(Seconds time_s) {
  const std::scoped_lock lock(mutex_);
  passed_at_ = steady_now();
  doubted_until_ = std::max(doubted_until_, passed_at_ + time_s);
}

void HeldProofs::add(Proofs proofs) {
  const std::scoped_lock lock(mutex_);
  held_.push_back({std::move(proofs), passed_at_, doubted_until_});
  if (!timer_.joinable()) timer_ = std::jthread([this](const std::stop_token& stop) { release_in_time(stop); });
  if (held_.size() == 1) added_.notify_one();
}

void HeldProofs::take_front() {
  const Proofs& proofs = held_.front().proofs;
  if (!platform::is_terminating()) outlived_.insert(outlived_.end(), proofs.begin(), proofs.end());
  held_.pop_front();
}

void HeldProofs::release_in_time(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto nap = [&] { return next_nap(held_.front().passed_at, held_.front().due_at); };
  while (added_.wait(lock, stop, [&] { return !held_.empty(); }) && !stop.stop_requested()) {
    added_.wait_for(lock, stop, nap(), [] { return false; });
    const std::size_t before = outlived_.size();
    while (!held_.empty() && nap().count() == 0) take_front();
    if (outlived_.size() > before && !is_suspect_()) release_(std::exchange(outlived_, {}));
  }
}

void HeldProofs::wait_out(const std::function<bool()>& is_stopped) {
  std::unique_lock lock(mutex_);
  const Held last{{}, passed_at_, doubted_until_};
  lock.unlock();
  for (auto nap = next_nap(last.passed_at, last.due_at); nap.count() > 0 && !is_stopped();
       nap = next_nap(last.passed_at, last.due_at))
    std::this_thread::sleep_for(nap);
}

void HeldProofs::release_all() {
  const std::scoped_lock lock(mutex_);
  while (!held_.empty()) take_front();
  if (!outlived_.empty()) release_(std::exchange(outlived_, {}));
}

}  // namespace muster
