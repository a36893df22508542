// How a lab's agents are shared among runs, and a run's tests among agents.

#include <gtest/gtest.h>

#include <algorithm>

#include "timed_lab.h"

namespace muster {
namespace {

std::map<AgentId, std::size_t> tests_by_agent(const TimedLab& lab) {
  std::map<AgentId, std::size_t> counts;
  for (const TimedLab::Batch& batch : lab.batches) counts[batch.agent] += batch.tests.size();
  return counts;
}

TEST(Sharing, ASecondUserGetsTheNextFreeSlotUnlessTheirPriorityIsLower) {
  for (const std::int32_t priority : {0, -1}) {
    TimedLab lab;
    lab.add_agent();
    lab.add_tests(50, 1);
    const RunId large = lab.submit({}, "ann");
    lab.work(5);
    const RunId small = lab.submit({.filter = "Name=Test1|Name=Test2", .priority = priority}, "bob");
    lab.work();
    EXPECT_EQ(lab.batches.back().run, priority == 0 ? large : small);
    EXPECT_EQ(lab.ends.at(small).duration_s < 8, priority == 0);
  }
}

TEST(Sharing, SlicesByTimeFollowHistory) {
  TimedLab lab;
  lab.add_agent();
  lab.add_agent();
  lab.add_tests(1, 6);
  lab.add_tests(6, 1);
  lab.run();
  EXPECT_LT(lab.run({.slicing = {Slicing::time}}).duration_s, 6.1);
  EXPECT_EQ(tests_by_agent(lab), (std::map<AgentId, std::size_t>{{0, 1}, {1, 6}}));
}

TEST(Sharing, SlicesByCountFollowWeights) {
  TimedLab lab;
  lab.add_agent(1, 300);
  lab.add_agent(1, 100);
  lab.add_tests(40, 1);
  lab.run({.slicing = {Slicing::count}});
  EXPECT_EQ(tests_by_agent(lab), (std::map<AgentId, std::size_t>{{0, 30}, {1, 10}}));
}

TEST(Sharing, TestsBehindOneLockRunInSingleFile) {
  TimedLab lab;
  lab.add_agent(4);
  lab.add_tests(8, 1);
  EXPECT_LT(lab.run().duration_s, 2.1);
  EXPECT_GE(lab.run({.rules = {{"Test", {.locks = {{"database"}}}}}}).duration_s, 8);
  EXPECT_NEAR(lab.run({.rules = {{"Test", {.locks = {{.name = "database", .capacity = 2}}}}}}).duration_s, 4, 0.1);
}

}  // namespace
}  // namespace muster
