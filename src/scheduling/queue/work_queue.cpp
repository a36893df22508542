#include "scheduling/queue/work_queue.h"

#include <algorithm>

namespace muster {
namespace {

constexpr int unknown_tier = 1;
constexpr int urgent_tier = 2;

// Reordering shorter tests gains nothing, and their own order keeps shared fixtures alive.
constexpr Seconds shortest_ranked_s = 0.05;

// A batch may hold this many unknown tests for each one timed so far.
constexpr std::size_t unknown_per_sample = 8;

// A slot that leaps ahead to a long test cannot come back without starting its host again.
constexpr Seconds shortest_worth_a_leap_s = 0.5;

/// Fibonacci hashing: neighbours land as far apart as they can.
std::uint32_t scatter(std::uint32_t position) { return position * 2654435769U; }

}  // namespace

WorkQueue::Group& WorkQueue::store(const WorkItem& item) {
  known_s_ += item.known_s;
  unknown_ += item.unknown;
  ++units_;
  Group& group = groups_[is_one_list() ? 0 : item.group];
  group.items.push_back(item);
  if (order_ == Order::native && item.known_s >= shortest_worth_a_leap_s) long_units_.emplace(item.known_s, item.unit);
  return group;
}

WorkItem WorkQueue::pop(Group& group) {
  const WorkItem item = group.items.back();
  group.items.pop_back();
  forget(item);
  return item;
}

void WorkQueue::forget(const WorkItem& item) {
  known_s_ -= item.known_s;
  unknown_ -= item.unknown;
  --units_;
  long_units_.erase({item.known_s, item.unit});
}

void WorkQueue::add(const WorkItem& item) { store(item); }

void WorkQueue::arrange() {
  const auto place_of = [&](const WorkItem& item) {
    const bool scattered = order_ == Order::cautious && item.unknown > 0;
    return Place{rank_of(item), scattered ? scatter(item.unit) : item.unit};
  };
  for (auto& [id, group] : groups_) {
    std::ranges::sort(group.items, [&](const WorkItem& a, const WorkItem& b) { return place_of(b) < place_of(a); });
    rank_group(id);
  }
}

void WorkQueue::put_back(const WorkItem& item) {
  std::vector<WorkItem>& items = store(item).items;
  if (order_ == Order::native) {
    const auto place =
        std::ranges::upper_bound(items.begin(), items.end() - 1, item.unit, std::greater(), &WorkItem::unit);
    std::rotate(place, items.end() - 1, items.end());
    has_had_returns_ = true;
  }
  reconsider(item.group);
}

void WorkQueue::reconsider(GroupId group) {
  const GroupId id = is_one_list() ? 0 : group;
  if (groups_.contains(id)) rank_group(id);
}

Seconds WorkQueue::cost(const WorkItem& item) const {
  return item.known_s + (item.unknown * pace_->guess(item.group)) + pace_->per_unit_s();
}

Seconds WorkQueue::total_s() const {
  if (units_ == 0) return 0;
  return known_s_ + (static_cast<double>(unknown_) * pace_->guess()) +
         (static_cast<double>(units_) * pace_->per_unit_s());
}

WorkQueue::Forecast WorkQueue::forecast(Seconds unfinished_s) const {
  const Seconds more_for_each_s = std::max(unfinished_s - pace_->guess(), 0.0) / (pace_->samples() + 1);
  const WorkItem& next = groups_.at(first_group()).items.back();
  return {units_, total_s() + (static_cast<double>(unknown_) * more_for_each_s),
          cost(next) + (next.unknown * more_for_each_s)};
}

Rank WorkQueue::rank_of(const WorkItem& item) const {
  if (is_one_list()) return {};
  const Seconds length_s = item.known_s >= shortest_ranked_s ? item.known_s : 0;
  if (item.urgent) return {urgent_tier, length_s};
  // Of two unknown units, the one with more tests is likely to be the longer.
  return item.unknown > 0 ? Rank{unknown_tier, static_cast<double>(item.tests)} : Rank{0, length_s};
}

void WorkQueue::rank_group(GroupId id) {
  Group& group = groups_.at(id);
  if (const auto old = ranking_.find(group.place); old != ranking_.end() && old->group == id) ranking_.erase(old);
  if (group.items.empty()) return;
  Rank rank = rank_of(group.items.back());
  if (rank.tier == unknown_tier && group.sampled) rank = {0, cost(group.items.back())};
  if (rank.tier == 0 && !is_one_list()) {
    rank.length_s += pace_->setup_s(id);
    if (rank.length_s < shortest_ranked_s) rank.length_s = 0;
  }
  group.place = {rank, order_ == Order::cautious ? scatter(id) : id, id};
  ranking_.insert(group.place);
}

std::vector<WorkItem> WorkQueue::take(BatchLimits limits) {
  if (order_ == Order::native) return take_in_order(limits);
  std::vector<WorkItem> batch;
  std::vector<GroupId> visited;
  const std::size_t most_unknown = order_ == Order::as_added ? limits.tests : pace_->samples() * unknown_per_sample;
  std::size_t unknown = 0;
  std::size_t tests = 0;
  Seconds spent_s = 0;
  for (bool full = false; !full && !ranking_.empty();) {
    const GroupId id = ranking_.begin()->group;
    ranking_.erase(ranking_.begin());
    visited.push_back(id);
    Group& group = groups_.at(id);
    if (!batch.empty()) spent_s += pace_->setup_s(id);
    while (!group.items.empty()) {
      const WorkItem& next = group.items.back();
      const Seconds cost_s = cost(next);
      full = !batch.empty() && (spent_s + (cost_s / 2) > limits.budget_s || tests + next.tests > limits.tests ||
                                unknown + next.unknown > most_unknown);
      if (full) break;
      spent_s += cost_s;
      tests += next.tests;
      unknown += next.unknown;
      batch.push_back(pop(group));
      if (order_ == Order::cautious && batch.back().unknown > 0 && pace_->samples(id) == 0) {
        group.sampled = true;
        break;
      }
    }
  }
  for (const GroupId id : visited) rank_group(id);
  return batch;
}

std::vector<WorkItem> WorkQueue::take_all() {
  std::vector<WorkItem> all;
  for (const Place& place : std::exchange(ranking_, {})) {
    for (Group& group = groups_.at(place.group); !group.items.empty();) all.push_back(pop(group));
  }
  return all;
}

}  // namespace muster
