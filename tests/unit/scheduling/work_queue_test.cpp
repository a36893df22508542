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

TEST(WorkQueue, InNativeOrderAFileIsSplitOnlyToShortenTheRun) {
  std::vector<WorkItem> items;
  items.reserve(8);
  for (UnitId unit = 0; unit < 8; ++unit)
    items.push_back({.unit = unit, .known_s = 0.25F, .urgent = unit == 7, .file = unit / 4});
  Pace pace;
  pace.add_test(0, 0.25, 0);
  WorkQueue queue = queue_of(pace, WorkQueue::Order::native, items);
  pace.horizon_s = 1;
  EXPECT_EQ(units_of(queue.take({0.5, 5000})), (std::vector<UnitId>{0, 1, 2, 3}));
  pace.horizon_s = 0.5;
  EXPECT_EQ(units_of(queue.take({0.25, 5000})), std::vector<UnitId>{4});
  queue.put_back(items[2]);
  queue.put_back(items[3]);
  EXPECT_EQ(units_of(queue.take_all()), (std::vector<UnitId>{2, 3, 5, 6, 7}));
}

TEST(WorkQueue, InNativeOrderALongTestStartsInTimeAndEndsItsBatch) {
  const std::vector<WorkItem> items{{.unit = 0, .known_s = 0.25F, .file = 0},
                                    {.unit = 1, .known_s = 0.25F, .file = 1},
                                    {.unit = 2, .known_s = 0.25F, .file = 2},
                                    {.unit = 3, .known_s = 0.25F, .file = 3},
                                    {.unit = 4, .known_s = 0.5F, .file = 4}};
  Pace pace;
  pace.horizon_s = 0.75;
  WorkQueue queue = queue_of(pace, WorkQueue::Order::native, items);
  EXPECT_EQ(units_of(queue.take({0.375, 5000})), (std::vector<UnitId>{0, 4}));
  EXPECT_EQ(units_of(queue.take_all()), (std::vector<UnitId>{1, 2, 3}));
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
