// How a WorkQueue hands out tests whose hosts keep the framework's order.

#include <algorithm>

#include "scheduling/queue/work_queue.h"

namespace muster {
namespace {

// A file is split only to end the run at least this much sooner.
constexpr Seconds least_gain_from_a_split_s = 0.05;

constexpr std::size_t fewest_tests_in_a_free_batch = 1000;

}  // namespace

std::vector<WorkItem> WorkQueue::take_in_order(BatchLimits limits) {
  std::vector<WorkItem> batch;
  // A long test that would otherwise start too late ends this batch, so that its slot ends with the others.
  const auto [longest_s, longest] = long_units_.empty() ? std::pair(0.0F, UnitId()) : *long_units_.rbegin();
  const bool leaps = longest_s > 0 && pace_->horizon_s - longest_s <= limits.budget_s;
  if (leaps) limits.budget_s = pace_->horizon_s - longest_s;
  take_front(batch, limits, leaps);
  if (leaps && long_units_.contains({longest_s, longest})) {
    // A batch that is limited to a few tests, as near the end of a budget for retries, is left as it is.
    const bool is_unlimited = limits.tests >= fewest_tests_in_a_free_batch;
    if (batch.empty() || is_unlimited) take_long_unit(batch, longest, is_unlimited ? pace_->horizon_s : 0);
  }
  rank_group(0);
  return batch;
}

void WorkQueue::take_front(std::vector<WorkItem>& batch, BatchLimits limits, bool may_take_nothing) {
  Group& list = groups_.at(0);
  // A guess that rests on nothing splits no file. Should the file be slow, an idle slot recalls half of it.
  const bool has_evidence = pace_->samples() > 0 || has_had_returns_;
  const Seconds longest_whole_s = std::max(pace_->horizon_s, limits.budget_s) + least_gain_from_a_split_s;
  Seconds spent_s = 0;
  std::size_t tests = 0;
  while (!list.items.empty()) {
    const std::size_t file = list.items.back().file;
    Seconds file_s = 0;
    for (auto item = list.items.rbegin(); item != list.items.rend() && item->file == file && file_s <= longest_whole_s;
         ++item) {
      file_s += cost(*item);
    }
    const bool splits = has_evidence && file_s > longest_whole_s;
    const auto has_room = [&](Seconds for_s) {
      return spent_s + for_s <= limits.budget_s || (batch.empty() && !may_take_nothing);
    };
    if (!splits && !has_room(file_s)) return;
    while (!list.items.empty() && list.items.back().file == file) {
      const WorkItem& next = list.items.back();
      if ((splits && !has_room(cost(next) / 2)) || (!batch.empty() && tests + next.tests > limits.tests)) return;
      spent_s += cost(next);
      tests += next.tests;
      batch.push_back(pop(list));
    }
  }
}

/// With the rest of its file, unless that takes longer than `longest_file_s`.
void WorkQueue::take_long_unit(std::vector<WorkItem>& batch, UnitId unit, Seconds longest_file_s) {
  std::vector<WorkItem>& items = groups_.at(0).items;
  const auto item = std::ranges::lower_bound(items, unit, std::greater(), &WorkItem::unit);
  const auto is_of_another_file = [&](const WorkItem& other) { return other.file != item->file; };
  auto first = std::find_if(std::make_reverse_iterator(item), items.rend(), is_of_another_file).base();
  auto end = std::find_if(item, items.end(), is_of_another_file);
  Seconds file_s = 0;
  for (auto other = first; other != end; ++other) file_s += cost(*other);
  if (file_s > longest_file_s + least_gain_from_a_split_s) {
    first = item;
    end = item + 1;
  }
  for (auto taken = end; taken != first;) forget(batch.emplace_back(*--taken));
  items.erase(first, end);
}

}  // namespace muster
