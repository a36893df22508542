// How tests are dealt out to hosts that must be told them all at their start, as GoogleTest programs must.

#include <gtest/gtest.h>

#include <algorithm>

#include "timed_lab.h"

namespace muster {
namespace {

TEST(Batching, LongNeighboursRunSideBySideAndFirstOnceTheyAreKnown) {
  TimedLab lab;
  lab.add_agent(4);
  lab.add_tests(99, 0.01);
  lab.add_tests(4, 1.5);
  lab.add_tests(101, 0.01);
  const auto long_tests_in = [](const TimedLab::Batch& batch) {
    return std::ranges::count_if(batch.tests, [](const std::string& name) {
      return name == "Suite.Test99" || name == "Suite.Test100" || name == "Suite.Test101" || name == "Suite.Test102";
    });
  };

  EXPECT_EQ(lab.run().exit_code, 0);
  EXPECT_EQ(std::ranges::count(lab.batches, 1, long_tests_in), 4);

  EXPECT_LT(lab.run().duration_s, 2.1);
  for (std::size_t index = 0; index < 4; ++index) EXPECT_EQ(long_tests_in(lab.batches[index]), 1);
}

TEST(Batching, ASlowStartIsPaidOnlyAFewTimes) {
  TimedLab lab;
  lab.add_agent(8);
  lab.start_up_s = 0.2;
  lab.add_tests(400, 0.04);
  EXPECT_LT(lab.run().duration_s, 3.3);
  EXPECT_LE(lab.batches.size(), 8 * 4);
}

TEST(Batching, ARuleThatOnlySetsATimeLimitKeepsAnAssemblyWhole) {
  TimedLab lab;
  lab.add_agent(4);
  lab.add_tests(8, 1);
  Plan plan{.rules = {{"Test3", {.timeout_s = 300}}, {"Test5", {}, true}}, .slicing = {Slicing::assembly}};
  lab.run(plan);
  EXPECT_EQ(lab.batches.size(), 1);

  plan.rules.push_back({"Test6", {.locks = {{"database"}}}});
  lab.run(plan);
  EXPECT_EQ(lab.batches.size(), 2);
}

TEST(Batching, LargeRunsShareOneLimitAndLeaveRoomForSmallOnes) {
  TimedLab lab;
  lab.add_agent(3);
  lab.add_tests(100, 1000);
  const RunId first = lab.submit({.repeat = 600});
  const RunId second = lab.submit({.repeat = 19'900});
  const RunId small = lab.submit();
  lab.work(2000);
  EXPECT_EQ(lab.accounts.at(first).totals().tests, 60'000);
  EXPECT_EQ(lab.ends.at(second).exit_code, 3);
  EXPECT_TRUE(contains(lab.problems.at(0).message, "together"));
  EXPECT_EQ(lab.accounts.at(small).totals().tests, 100);
}

TEST(Batching, ARunOfTooManyTestsIsRefusedBeforeAnyIsHeld) {
  TimedLab lab;
  lab.add_agent();
  lab.add_tests(1000, 0);
  EXPECT_EQ(lab.run({.repeat = 100'000}).exit_code, 3);
  EXPECT_TRUE(contains(lab.problems.at(0).message, "at most 2,000,000 tests"));
  EXPECT_EQ(lab.accounts.at(1).totals().tests, 0);
  EXPECT_EQ(lab.run().exit_code, 0);
}

}  // namespace
}  // namespace muster
