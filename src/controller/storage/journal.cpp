#include "controller/storage/journal.h"

#include <algorithm>
#include <chrono>
#include <memory>

#include "base/crypto.h"
#include "base/error.h"
#include "base/log.h"

namespace muster {
namespace {

// Gathering results for this long saves most commits, and nobody can see the delay.
constexpr std::chrono::milliseconds gathering_time{15};
constexpr std::chrono::seconds retry_pause{1};

template <class Item>
void move_to_end(std::vector<Item>& from, std::vector<Item>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

Journal::Journal(Store& store) : store_(store) {}

Journal::~Journal() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Journal::append(std::vector<RunUpdate> updates, std::function<void()> committed) {
  const std::scoped_lock lock(mutex_);
  for (RunUpdate& update : updates) {
    pending_.urgent |= !update.events.empty() && std::holds_alternative<RunEnded>(update.events.back());
    pending_.urgent |= !update.checkpoints.empty();
    const auto earlier = std::ranges::find(pending_.updates, update.run, &RunUpdate::run);
    if (earlier == pending_.updates.end()) {
      pending_.updates.push_back(std::move(update));
    } else {
      move_to_end(update.events, earlier->events);
      move_to_end(update.checkpoints, earlier->checkpoints);
      move_to_end(update.results, earlier->results);
      earlier->totals = update.totals;
    }
  }
  pending_.callbacks.push_back(std::move(committed));
  if (pending_.urgent || pending_.callbacks.size() == 1) changed_.notify_all();
}

void Journal::write(std::function<void(Store&)> change) {
  const std::scoped_lock lock(mutex_);
  pending_.changes.push_back(std::move(change));
  changed_.notify_all();
}

void Journal::flush() {
  const auto done = std::make_shared<bool>(false);
  std::unique_lock lock(mutex_);
  pending_.urgent = true;
  pending_.callbacks.emplace_back([this, done] {
    const std::scoped_lock inner(mutex_);
    *done = true;
    changed_.notify_all();
  });
  changed_.notify_all();
  changed_.wait(lock, [&] { return *done || !trouble_.empty(); });
  if (!*done) throw Error("cannot write to the store: " + trouble_);
}

std::string Journal::trouble() {
  const std::scoped_lock lock(mutex_);
  return trouble_;
}

Seconds Journal::time_in_trouble() {
  const std::scoped_lock lock(mutex_);
  return trouble_.empty() ? 0 : steady_now() - in_trouble_since_;
}

void Journal::work() {
  for (bool stopping = false; !stopping;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || !pending_.callbacks.empty() || !pending_.changes.empty(); });
    changed_.wait_for(lock, gathering_time, [&] { return stopping_ || pending_.urgent; });
    Pending taken = std::exchange(pending_, {});
    stopping = stopping_;
    lock.unlock();
    taken.receipt = random_hex(16);
    while (!commit(taken)) {
      lock.lock();
      if (changed_.wait_for(lock, retry_pause, [&] { return stopping_; })) return;
      lock.unlock();
    }
    for (const std::function<void()>& callback : taken.callbacks) callback();
  }
}

bool Journal::commit(Pending& pending) {
  std::string trouble;
  try {
    for (const std::function<void(Store&)>& change : pending.changes) change(store_);
    pending.changes.clear();
    if (!pending.updates.empty()) store_.append(pending.updates, pending.receipt);
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  const std::scoped_lock lock(mutex_);
  if (trouble != trouble_) {
    log_warning(trouble.empty() ? "the store works again" : "cannot write to the store: " + trouble);
    if (trouble_.empty()) in_trouble_since_ = steady_now();
    trouble_ = trouble;
    changed_.notify_all();
  }
  return trouble.empty();
}

}  // namespace muster
