#include "scheduling/queue/locks.h"

#include <algorithm>

namespace muster {

LockTable::Key LockTable::key_of(const Lock& lock, LockHolder holder) {
  std::int64_t owner = 0;
  if (lock.scope == LockScope::agent) owner = holder.agent;
  if (lock.scope == LockScope::run) owner = holder.run;
  return {lock.scope, owner, lock.name};
}

bool LockTable::are_free(const std::vector<Lock>& locks, LockHolder holder) const {
  return std::ranges::all_of(locks, [&](const Lock& lock) {
    const auto held = held_.find(key_of(lock, holder));
    if (held == held_.end()) return true;
    std::uint32_t wanted = lock.amount;
    for (const auto& [capacity, amount] : held->second) wanted += amount;
    return wanted <= std::min(lock.capacity, held->second.begin()->first);
  });
}

void LockTable::acquire(const std::vector<Lock>& locks, LockHolder holder) {
  for (const Lock& lock : locks) held_[key_of(lock, holder)][lock.capacity] += lock.amount;
}

void LockTable::release(const std::vector<Lock>& locks, LockHolder holder) {
  for (const Lock& lock : locks) {
    const auto held = held_.find(key_of(lock, holder));
    held->second[lock.capacity] -= lock.amount;
    if (held->second[lock.capacity] == 0) held->second.erase(lock.capacity);
    if (held->second.empty()) held_.erase(held);
  }
}

}  // namespace muster
