#include <gtest/gtest.h>

#include "pools/reconciler.h"
#include "scheduling/fleet/demand.h"

namespace muster {
namespace {

using Sizes = std::vector<std::uint32_t>;

Fleet fixed_agents(const Sizes& slots) {
  Fleet fleet;
  for (const std::uint32_t count : slots) fleet.push_back({.profile = {.slots = count}, .connected = true});
  return fleet;
}

const AgentPools two_pools{{.name = "first", .slots = 2, .maximum = 5}, {.name = "second", .maximum = 100}};

TEST(DesiredAgents, AreAsManyAsFinishThePredictedWorkInTime) {
  EXPECT_EQ(desired_agents({}, {}, two_pools), (Sizes{0, 0}));
  EXPECT_EQ(desired_agents({{.pools = {0, 1}}}, {}, two_pools), (Sizes{1, 0}));
  EXPECT_EQ(desired_agents({{.work_s = 360, .at_once = 99, .pools = {0, 1}}}, {}, two_pools), (Sizes{3, 0}));
  EXPECT_EQ(desired_agents({{.work_s = 900, .at_once = 99, .pools = {0, 1}}}, {}, two_pools), (Sizes{5, 5}));
}

TEST(DesiredAgents, AreNoMoreThanCanShortenTheRun) {
  EXPECT_EQ(desired_agents({{.work_s = 9000, .at_once = 3, .pools = {1}}}, {}, two_pools), (Sizes{0, 3}));
  EXPECT_EQ(desired_agents({{.work_s = 9000, .least_s = 3600, .at_once = 99, .pools = {1}}}, {}, two_pools),
            (Sizes{0, 3}));
}

TEST(DesiredAgents, CountWideTestsByTheAgentsThatTheyFill) {
  const Demand alone{.work_s = 240, .at_once = 4, .width = whole_agent, .fixed_agents = {0}, .pools = {0}};
  EXPECT_EQ(desired_agents({alone}, fixed_agents({8}), two_pools), (Sizes{3, 0}));
}

TEST(DesiredAgents, AreOnlyForWhatFixedAgentsCannotDo) {
  const Demand anywhere{.work_s = 240, .at_once = 99, .fixed_agents = {0, 1}, .pools = {1}};
  const Demand only_first{.work_s = 120, .at_once = 99, .fixed_agents = {0}};
  const Demand long_test{.work_s = 3600, .under_way = true, .fixed_agents = {1}};
  EXPECT_EQ(desired_agents({anywhere}, fixed_agents({2, 2}), two_pools), (Sizes{0, 0}));
  EXPECT_EQ(desired_agents({anywhere, only_first}, fixed_agents({2, 2}), two_pools), (Sizes{0, 2}));
  EXPECT_EQ(desired_agents({anywhere, long_test}, fixed_agents({2, 2}), two_pools), (Sizes{0, 1}));
}

TEST(DesiredAgents, MoveOnFromAFailingPoolAndRespectTheMinimum) {
  AgentPools pools = two_pools;
  pools[0].keeps_failing = true;
  EXPECT_EQ(desired_agents({{.work_s = 120, .at_once = 9, .pools = {0, 1}}}, {}, pools), (Sizes{1, 2}));
  pools[1].minimum = 4;
  EXPECT_EQ(desired_agents({}, {}, pools), (Sizes{0, 4}));
}

using pools::JobState;

/// A Reconciler whose engine and agents do exactly what each test says.
class Reconciling : public testing::Test {
 protected:
  pools::Steps pass(Seconds after_s = 1) {
    now_ += after_s;
    if (reconciler_.is_listing_due(now_)) {
      for (const std::string& name : reconciler_.listed(jobs_, now_)) reconciler_.explained(name, engine_says_);
    }
    pools::Steps steps = reconciler_.decide(survey_, now_);
    for (const std::string& name : steps.forget)
      std::erase_if(survey_.agents, [&](const pools::Enrolled& agent) { return agent.name == name; });
    for (std::uint32_t count = 0; count < steps.start; ++count) {
      const std::string name = std::to_string(++started_);
      jobs_[name] = JobState::live;
      reconciler_.started(name, now_);
    }
    return steps;
  }

  void connect(const std::string& name) { survey_.agents.push_back({name, true, true}); }

  void grow_to(std::uint32_t count) {
    survey_.desired = count;
    pass();
    for (const auto& [name, state] : jobs_) connect(name);
    pass();
  }

  pools::Settings settings_{.pool = {.maximum = 3}, .engine = "nomad"};
  pools::Reconciler reconciler_{settings_};
  pools::Survey survey_;
  pools::Jobs jobs_;
  std::string engine_says_;
  Seconds now_ = 0;
  int started_ = 0;
};

TEST_F(Reconciling, AsksOnceForWhatIsMissingAndATokenLastsUntilItsAgentConnects) {
  survey_.desired = 2;
  EXPECT_EQ(pass().start, 2);
  EXPECT_EQ(pass().start, 0);
  EXPECT_TRUE(reconciler_.awaits("1"));
  connect("1");
  survey_.desired = 3;
  EXPECT_EQ(pass().start, 1);
  EXPECT_FALSE(reconciler_.awaits("1"));
}

TEST_F(Reconciling, DismissesOnlyIdleAgentsBeyondTheDesiredCount) {
  grow_to(3);
  survey_.desired = 1;
  survey_.agents[0].needed = true;
  EXPECT_TRUE(pass(59).dismiss.empty());
  ++survey_.agents[1].leases_held;  // It worked between two looks.
  EXPECT_EQ(pass(2).dismiss, Strings{"3"});
  survey_.agents[2] = {.name = "3", .offline = true};
  const pools::Steps left = pass();
  EXPECT_EQ(left.forget, Strings{"3"});
  EXPECT_TRUE(left.stop.empty());
  jobs_["3"] = JobState::ended;
  EXPECT_EQ(pass().stop, Strings{"3"});
  survey_.desired = 2;
  const pools::Steps later = pass(600);
  EXPECT_TRUE(later.dismiss.empty() && later.stop.empty());
}

TEST_F(Reconciling, AnAgentThatIsLeavingCountsTowardsTheMaximum) {
  grow_to(3);
  survey_.agents[0].offline = true;
  EXPECT_EQ(pass().start, 0);
  survey_.agents[0].connected = survey_.agents[0].present = false;
  EXPECT_EQ(pass().start, 1);
}

TEST_F(Reconciling, WaitsForADisconnectedAgentUntilItsJobEnds) {
  grow_to(1);
  survey_.agents[0].connected = false;
  survey_.agents[0].needed = true;
  EXPECT_EQ(pass().start, 0);
  jobs_["1"] = JobState::ended;
  const pools::Steps replaced = pass();
  EXPECT_EQ(replaced.start, 1);
  EXPECT_TRUE(replaced.forget.empty());
  survey_.agents[0].needed = false;
  EXPECT_EQ(pass().forget, Strings{"1"});
  EXPECT_EQ(reconciler_.counts().failures, 0);
}

TEST_F(Reconciling, AfterARestartKeepsItsAgentsAndStopsOrphans) {
  jobs_ = {{"kept", JobState::live}, {"orphan", JobState::live}};
  survey_ = {1, {{.name = "kept", .present = true}, {.name = "gone", .present = true}}};
  const pools::Steps steps = pass();
  EXPECT_EQ(steps.start, 0);
  EXPECT_EQ(steps.stop, Strings{"orphan"});
  EXPECT_EQ(steps.forget, Strings{"gone"});
  EXPECT_TRUE(pass().stop.empty());
  EXPECT_EQ(pass(60).stop, Strings{"orphan"});
}

TEST_F(Reconciling, BacksOffAndProbesWithOneAgentUntilOneJoins) {
  engine_says_ = "no such image";
  survey_.desired = 3;
  std::vector<Seconds> asked_at;
  while (asked_at.size() < 8) {
    if (const std::uint32_t count = pass().start; count > 0) {
      EXPECT_EQ(count, asked_at.empty() ? 3 : 1);
      EXPECT_EQ(reconciler_.pool().keeps_failing, asked_at.size() >= 5);
      asked_at.push_back(now_);
    }
    for (auto& [name, state] : jobs_) state = JobState::ended;
  }
  EXPECT_EQ(asked_at, (std::vector<Seconds>{1, 3, 6, 11, 20, 37, 68, 99}));
  EXPECT_EQ(reconciler_.pool().reason, "no such image");
  connect(std::to_string(started_));
  jobs_[std::to_string(started_)] = JobState::live;
  EXPECT_EQ(pass().start, 2);
  EXPECT_FALSE(reconciler_.pool().keeps_failing);
  EXPECT_EQ(reconciler_.pool().reason, "");
}

TEST_F(Reconciling, GivesUpOnAJobThatNeverRuns) {
  engine_says_ = "no room";
  survey_.desired = 1;
  pass();
  pass(299);
  EXPECT_EQ(reconciler_.pool().reason, "no room");
  EXPECT_TRUE(reconciler_.pool().is_worth_waiting_for(0));
  EXPECT_EQ(pass().stop, Strings{"1"});
  EXPECT_FALSE(reconciler_.awaits("1"));
  EXPECT_EQ(reconciler_.pool().reason, "no agent joined within 5m00s: no room");
  EXPECT_FALSE(reconciler_.pool().is_worth_waiting_for(0));
  EXPECT_TRUE(reconciler_.pool().is_worth_waiting_for(now_ + 1));
}

TEST_F(Reconciling, WithdrawsJobsThatAreNoLongerNeeded) {
  survey_.desired = 1;
  pass();
  survey_.desired = 2;
  pass();
  survey_.desired = 1;
  EXPECT_EQ(pass(60).stop, Strings{"2"});
  EXPECT_EQ(reconciler_.counts().failures, 0);
}

TEST_F(Reconciling, AnEngineThatCannotBeReachedCostsNoAgents) {
  survey_ = {3, {{.name = "away", .present = true}}};
  reconciler_.listing_failed("refused", now_);
  const pools::Steps steps = pass(0.5);
  EXPECT_TRUE(steps.start == 0 && steps.forget.empty() && steps.stop.empty());
  EXPECT_EQ(reconciler_.pool().reason, "refused");
  jobs_["away"] = JobState::live;
  EXPECT_EQ(pass().start, 2);
  EXPECT_EQ(reconciler_.counts().failures, 0);
}

}  // namespace
}  // namespace muster
