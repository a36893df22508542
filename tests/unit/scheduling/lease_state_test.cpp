#include "protocol/lease_state.h"

#include <gtest/gtest.h>

namespace muster {
namespace {

TEST(LeaseState, AnAgentStopsLockedTestsBeforeItsControllerGivesTheLockAway) {
  for (const Seconds locked_lease_s : {3, 10, 60}) {
    LeaseState state(1, false, 0);
    EXPECT_EQ(state.deadline(), never);
    state.observe(OpenRun{1});
    state.observe(Renew{100, locked_lease_s});
    const LeaseTimes times{locked_lease_s};
    EXPECT_EQ(state.deadline(), 100 + times.lease_s());
    state.observe(Lease{.id = 7, .run = 1, .locks = {{"database"}}});
    EXPECT_EQ(state.deadline(), 100 + locked_lease_s);
    EXPECT_LT(state.deadline() + (2 * heartbeat_s), 100 + times.agent_is_lost_after_s());
    state.seal({LeaseEnded{7}}, {}, 101);
    EXPECT_EQ(state.deadline(), 100 + times.lease_s());
  }
}

TEST(LeaseState, ARunThatIsOpenedAgainIsNotReportedClosedAgain) {
  LeaseState state(1, false, 0);
  state.observe(OpenRun{1});
  state.seal({RunClosed{1}}, {}, 0);
  state.observe(OpenRun{1});
  EXPECT_TRUE(state.unacknowledged().front()->reports.empty());
}

TEST(LeaseState, ReportsAndTheirLeasesAreKeptUntilTheyAreStored) {
  LeaseState state(1, false, 0);
  state.observe(OpenRun{1});
  state.observe(Lease{.id = 7, .run = 1, .tests = {{0}, {1}}});
  EXPECT_EQ(state.seal({}, {}, 0)->number, 0);
  state.seal({TestsReturned{7, {1}}}, {}, 0);
  state.seal({LeaseEnded{7}}, {}, 0);
  state.observe(Acknowledge{1});
  EXPECT_EQ(state.unacknowledged().size(), 1);
  EXPECT_EQ(state.resumption().leases.at(0).tests, std::vector<TestId>{0});
  state.observe(Acknowledge{2});
  EXPECT_TRUE(state.unacknowledged().empty() && state.resumption().leases.empty());
}

}  // namespace
}  // namespace muster
