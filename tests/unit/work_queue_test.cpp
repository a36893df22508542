#include "scheduling/queue/work_queue.h"

#include <gtest/gtest.h>

namespace muster {
namespace {

std::vector<UnitId> units_of(const std::vector<WorkItem>& items) {
  std::vector<UnitId> units;
  units.reserve(items.size());
  for (const WorkItem& item : items) units.push_back(item.unit);
  return units;
}

WorkQueue queue_of(const Pace& pace, WorkQueue::Order order, const std::vector<WorkItem>& items) {
  WorkQueue queue(pace, order);
  for (const WorkItem& item : items) queue.add(item);
  queue.arrange();
  return queue;
}

TEST(WorkQueue, FailedTestsGoFirstThenNewOnesThenTheLongest) {
  const std::vector<WorkItem> items{{.unit = 0, .known_s = 1},
                                    {.unit = 1, .known_s = 9},
                                    {.unit = 2, .unknown = 1},
                                    {.unit = 3, .known_s = 0.1F, .urgent = true}};
  const Pace pace;
  EXPECT_EQ(units_of(queue_of(pace, WorkQueue::Order::ranked, items).take_all()), (std::vector<UnitId>{3, 2, 1, 0}));
  EXPECT_EQ(units_of(queue_of(pace, WorkQueue::Order::as_added, items).take_all()), (std::vector<UnitId>{0, 1, 2, 3}));
}

TEST(WorkQueue, ABatchKeepsToItsBudgetAndFinishesAGroupFirst) {
  std::vector<WorkItem> items;
  items.reserve(6);
  for (UnitId unit = 0; unit < 6; ++unit) items.push_back({.unit = unit, .group = unit % 2, .known_s = 1});
  const Pace pace;
  WorkQueue queue = queue_of(pace, WorkQueue::Order::ranked, items);
  EXPECT_EQ(units_of(queue.take({4, 100})), (std::vector<UnitId>{0, 2, 4, 1}));
  EXPECT_EQ(units_of(queue.take({0, 100})), std::vector<UnitId>{3});
  queue.put_back(items[0]);
  EXPECT_DOUBLE_EQ(queue.total_s(), 2);
}

}  // namespace
}  // namespace muster
