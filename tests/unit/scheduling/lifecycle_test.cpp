// A run's set-up and clean-up, and the closing of its hosts.

#include <gtest/gtest.h>

#include "scheduling_fixture.h"

namespace muster {
namespace {

class SettingUp : public Scheduling {
 protected:
  void submit_with_scripts() { submit({5}, 1, "ann", {.run_scripts = {{"set-up"}, {"clean-up"}}}); }
  void finish_task(AgentId agent, bool failed = false) {
    report(agent, {RunTaskDone{1, tasks_.back().second, 0, failed, {{"PORT", "80"}}}});
  }
  void end_test(AgentId agent, Attempt attempt) {
    report(agent, {TestEnded{lease_of(agent).id, 0, std::move(attempt)}, LeaseEnded{lease_of(agent).id}});
  }
};

TEST_F(SettingUp, TestsWaitForTheSetUpAndGetItsValuesAndTheCleanUpFollowsThem) {
  const AgentId a = join("a");
  submit_with_scripts();
  EXPECT_TRUE(leases_.empty());
  finish_task(a);
  EXPECT_EQ(lease_of(a).variables, (StringMap{{"PORT", "80"}}));
  pass(a, lease_of(a));
  EXPECT_EQ(tasks_.back(), std::pair(a, RunTaskKind::clean_up_run));
  finish_task(a, true);
  report(a, {RunClosed{1}});
  EXPECT_EQ(exit_code_, 1);
}

TEST_F(SettingUp, AFailedSetUpRunsNoTestButIsCleanedUp) {
  const AgentId a = join("a");
  submit_with_scripts();
  finish_task(a, true);
  EXPECT_TRUE(leases_.empty());
  EXPECT_EQ(tasks_.back().second, RunTaskKind::clean_up_run);
}

TEST_F(SettingUp, ACleanUpThatNoAgentCanRunLeavesTheRunIncomplete) {
  const AgentId a = join("a");
  submit_with_scripts();
  finish_task(a);
  pass(a, lease_of(a));
  report(a, {Leaving{}});
  wait(19, {});
  EXPECT_FALSE(exit_code_);
  wait(2, {});
  EXPECT_EQ(exit_code_, 3);
}

TEST_F(SettingUp, AHostThatNeverClosesHasItsTestRunAgainBeforeTheCleanUp) {
  const AgentId a = join("a");
  submit_with_scripts();
  finish_task(a);
  const LeaseId first = lease_of(a).id;
  end_test(a, {.outcome = Outcome::passed, .host = 7});
  EXPECT_EQ(tasks_.back().second, RunTaskKind::close_hosts);
  finish_task(a);
  EXPECT_NE(lease_of(a).id, first);
  EXPECT_EQ(tasks_.back().second, RunTaskKind::close_hosts);
}

class ListingAhead : public Scheduling {
 protected:
  /// Submits a suite that agents must list, to three of them, and counts those that list it ahead.
  std::size_t listing_ahead(Plan plan, std::vector<TestHistory> known) {
    for (const char* name : {"a", "b", "c"}) join(name);
    plan.suites = {{.name = "suite", .configurations = {{}}}};
    scheduler_.submit({1, "ann", plan, {{.source = "suite", .tests = std::move(known)}}}, now_);
    settle();
    wait(1, {0, 1, 2});
    EXPECT_EQ(leases_.size(), 1);
    for (const AgentId agent : listing_ahead_) EXPECT_FALSE(leases_.contains(agent));
    return listing_ahead_.size();
  }
};

TEST_F(ListingAhead, IdleAgentsListBesideTheFirst) { EXPECT_EQ(listing_ahead({}, {}), 2); }
TEST_F(ListingAhead, NoMoreAgentsListThanThereAreTests) { EXPECT_EQ(listing_ahead({}, {{"1", 1}, {"2", 1}}), 1); }
TEST_F(ListingAhead, OnlyOneAgentListsForAFilter) { EXPECT_EQ(listing_ahead({.filter = "Name=1"}, {}), 0); }

TEST_F(SettingUp, AFailureStandsOnlyIfTheSetUpOutlivedIt) {
  const AgentId a = join("a");
  submit_with_scripts();
  finish_task(a);
  end_test(a, {Outcome::failed});
  report(a, {Leaving{}});
  EXPECT_EQ(verdicts_, (std::vector{Outcome::failed, Outcome::not_run}));
}

TEST_F(SettingUp, AFailureIsNotWithdrawnForALaterLoss) {
  const AgentId a = join("a");
  submit_with_scripts();
  finish_task(a);
  end_test(a, {Outcome::failed});
  wait(3, {a});
  report(a, {Leaving{}});
  EXPECT_EQ(verdicts_, std::vector{Outcome::failed});
}

}  // namespace
}  // namespace muster
