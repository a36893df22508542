#include <gtest/gtest.h>

#include <algorithm>

#include "scheduling_fixture.h"

namespace muster {
namespace {

TEST_F(Scheduling, ALeaseThatWaitsOnADistantAgentGoesToOneThatFallsIdle) {
  leases_ahead_ = 1;
  const AgentId far = join("far");
  submit({60, 30});
  const Lease waiting = lease_of(far);
  EXPECT_TRUE(waiting.ahead);
  EXPECT_EQ(test_of(far), "30");

  const AgentId idle = join("idle");
  EXPECT_EQ(recalls_, std::vector{waiting.id});
  report(far, {LeaseEnded{.lease = waiting.id, .handed_back = true, .unstarted = true}});
  EXPECT_EQ(test_of(idle), "30");
  EXPECT_FALSE(lease_of(idle).ahead);
}

TEST_F(Scheduling, NoLockIsHeldByALeaseThatWaits) {
  leases_ahead_ = 1;
  const AgentId far = join("far");
  submit({60, 30}, 1, "ann", {.rules = {{.filter = "30", .constraints = {.locks = {{"printer"}}}}}});
  EXPECT_FALSE(lease_of(far).ahead);
}

TEST_F(Scheduling, ANewConfigurationBorrowsTheHistoryOfAnotherOfItsSuite) {
  const AgentId a = join("a");
  const AgentId b = join("b");
  const Suite suite{.name = "suite", .configurations = {{}}, .tests = {{"2"}, {"9"}, {"3"}, {"8"}}};
  const History sibling{"suite", "lang=de", {{"2", 2}, {"9", 9}, {"3", 3}, {"8", 8}}};
  const History stranger{"suite two", "", {{"2", 90}, {"3", 80}, {"4", 1}, {"5", 1}, {"6", 1}}};
  scheduler_.submit({1, "ann", {.suites = {suite}}, {sibling, stranger}}, now_);
  settle();
  EXPECT_EQ(test_of(a), "9");
  EXPECT_EQ(test_of(b), "8");
}

TEST_F(Scheduling, TheLongestTestsGoFirstAndNeverBehindOneAnother) {
  const AgentId a = join("a");
  const AgentId b = join("b");
  submit({2, 9, 3, 8});
  EXPECT_EQ(test_of(a), "9");
  EXPECT_EQ(test_of(b), "8");
  EXPECT_EQ(lease_of(a).tests.size(), 1);
  pass(b, lease_of(b));
  EXPECT_EQ(test_of(b), "3");
}

TEST_F(Scheduling, AnAgentThatProvesSlowGetsTheShorterTest) {
  const AgentId slow = join("slow");
  submit({2, 2, 2, 2});
  for (int test = 0; test < 4; ++test) pass(slow, lease_of(slow), 3);
  const AgentId fast = join("fast");
  submit({5, 9}, 2);
  EXPECT_EQ(test_of(fast), "9");
  EXPECT_EQ(test_of(slow), "5");
}

TEST_F(Scheduling, ASilentAgentsTestMovesAndItsLateResultIsDropped) {
  const AgentId a = join("a");
  submit({60});
  const AgentId b = join("b");
  wait(12, {b});
  EXPECT_FALSE(leases_.contains(b));
  wait(2, {b});
  ASSERT_EQ(test_of(b), "60");

  const Lease stale = lease_of(a);
  scheduler_.agent_connected(a, {1, false, {{stale.id, 1, 1, 1, {}, {0}}}, {{1}}}, now_);
  pass(a, stale);
  EXPECT_TRUE(verdicts_.empty());
  pass(b, lease_of(b));
  EXPECT_EQ(verdicts_, std::vector{Outcome::passed});
}

TEST_F(Scheduling, ARunDoesNotWaitForEverForAnAgentWithAFullDisk) {
  const AgentId a = join("a");
  const auto stay_full = [&](int seconds) {
    for (int second = 0; second < seconds; ++second) {
      scheduler_.receive(a, {0, now_, "its disk is full"}, now_);
      wait(1, {});
    }
  };
  stay_full(1);
  submit({5});
  stay_full(59);
  EXPECT_TRUE(verdicts_.empty());
  stay_full(2);
  EXPECT_EQ(verdicts_, std::vector{Outcome::not_run});
}

TEST_F(Scheduling, AnAgentCannotReportOnAnothersLease) {
  const AgentId a = join("a");
  submit({60});
  pass(join("b"), lease_of(a));
  EXPECT_TRUE(verdicts_.empty());
}

TEST_F(Scheduling, SlotsAreSharedByUserBeforeRun) {
  const std::vector agents{join("a"), join("b"), join("c"), join("d")};
  for (RunId run = 1; run <= 3; ++run) submit(std::vector(20, 5), run, "ann");
  submit(std::vector(20, 5), 4, "bob");
  for (const AgentId agent : agents) pass(agent, lease_of(agent));
  EXPECT_EQ(std::ranges::count(agents, 4, [&](AgentId agent) { return lease_of(agent).run; }), 2);
}

TEST_F(Scheduling, ARunWaitsForAPoolUntilThatHasFailedItToo) {
  AgentPool pool{.name = "cloud", .maximum = 50, .failed_at = -1, .keeps_failing = true};
  scheduler_.set_pool(pool);
  submit({100, 90, 80, 20, 10});
  EXPECT_EQ(scheduler_.desired_in("cloud", now_), 3);
  wait(600, {});
  EXPECT_TRUE(verdicts_.empty());
  pool.failed_at = now_;
  scheduler_.set_pool(pool);
  wait(1, {});
  EXPECT_EQ(verdicts_, std::vector(5, Outcome::not_run));
  EXPECT_EQ(scheduler_.desired_in("cloud", now_), 0);
}

TEST_F(Scheduling, TestsWithNoHistoryAskForAgentsOnceOneOfThemProvesLong) {
  scheduler_.set_pool({.name = "cloud", .maximum = 50});
  const AgentId fixed = join("fixed");
  const Suite suite{.name = "suite", .configurations = {{}}, .tests = {{.name = "1"}, {.name = "2"}, {.name = "3"}}};
  scheduler_.submit({1, "ann", {.suites = {suite}}}, now_);
  settle();
  report(fixed, {TestStarted{lease_of(fixed).id, lease_of(fixed).tests.at(0).id}});
  wait(10, {fixed});
  EXPECT_EQ(scheduler_.desired_in("cloud", now_), 0);
  wait(60, {fixed});
  EXPECT_EQ(scheduler_.desired_in("cloud", now_), 2);
}

TEST_F(Scheduling, AFixedAgentGetsWorkBeforeAPools) {
  scheduler_.set_pool({.name = "cloud"});
  const AgentId pooled = join("cloud-1", "cloud");
  const AgentId fixed = join("fixed");
  submit({5});
  EXPECT_TRUE(scheduler_.is_needed(fixed));
  EXPECT_FALSE(scheduler_.is_needed(pooled));
}

TEST_F(Scheduling, WorkOnADisconnectedAgentStillCountsForItsPool) {
  scheduler_.set_pool({.name = "cloud"});
  const AgentId pooled = join("cloud-1", "cloud");
  submit({5});
  scheduler_.agent_disconnected(pooled, now_);
  EXPECT_EQ(scheduler_.desired_in("cloud", now_), 1);
}

TEST_F(Scheduling, ARemovedAgentsPlaceIsReusedOnceTheRunsThatKnewItHaveEnded) {
  const AgentId gone = join("gone");
  submit({5});
  scheduler_.remove_agent(gone, now_);
  const AgentId next = join("next");
  EXPECT_NE(next, gone);
  pass(next, lease_of(next));
  report(next, {RunClosed{1}});
  submit({5}, 2);
  EXPECT_EQ(join("later"), gone);
  EXPECT_NE(join("gone"), gone);
}

}  // namespace
}  // namespace muster
