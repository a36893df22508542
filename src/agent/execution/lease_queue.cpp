#include "agent/execution/lease_queue.h"

#include <numeric>
#include <set>
#include <utility>

namespace muster {

LeaseQueue::LeaseQueue(const Lease& lease) : lease_(lease), waiting_(lease.tests.size()) {
  std::iota(waiting_.begin(), waiting_.end(), 0);
  if (!lease.tests.empty()) current_unit_ = lease.tests.front().unit;
}

bool LeaseQueue::empty() const {
  const std::scoped_lock lock(mutex_);
  return waiting_.empty();
}

std::optional<std::size_t> LeaseQueue::take_if(const std::function<bool(std::size_t)>& is_wanted) {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty() || !is_wanted(waiting_.front())) return std::nullopt;
  const std::size_t index = waiting_.front();
  waiting_.pop_front();
  current_unit_ = lease_.tests[index].unit;
  return index;
}

std::deque<std::size_t> LeaseQueue::take_all() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(waiting_, {});
}

void LeaseQueue::put_back(const std::vector<std::size_t>& indexes) {
  const std::scoped_lock lock(mutex_);
  waiting_.insert(waiting_.begin(), indexes.begin(), indexes.end());
}

void LeaseQueue::recall(Outbox& outbox) {
  TestsReturned returned{lease_.id};
  const std::scoped_lock lock(mutex_);
  std::set<std::uint32_t> units;
  for (const std::size_t index : waiting_) units.insert(lease_.tests[index].unit);
  if (current_unit_) units.erase(*current_unit_);
  for (std::size_t left = (units.size() + 1) / 2; left > 0 && !waiting_.empty(); --left) {
    const std::uint32_t unit = lease_.tests[waiting_.back()].unit;
    if (unit == current_unit_) break;
    for (; !waiting_.empty() && lease_.tests[waiting_.back()].unit == unit; waiting_.pop_back()) {
      returned.tests.push_back(lease_.tests[waiting_.back()].id);
    }
  }
  // Sent under the lock, so that it comes before the lease's end.
  outbox.send_now(std::move(returned));
}

}  // namespace muster
