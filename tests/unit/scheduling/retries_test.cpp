#include <gtest/gtest.h>

#include <algorithm>

#include "timed_lab.h"

namespace muster {
namespace {

class Retrying : public testing::Test {
 protected:
  std::size_t retries_made() const {
    std::size_t count = 0;
    for (const TimedLab::Batch& batch : lab_.batches) count += batch.attempt > 1 ? batch.tests.size() : 0;
    return count;
  }

  bool noted(std::string_view text) const {
    return std::ranges::any_of(lab_.problems, [&](const Problem& problem) { return contains(problem.message, text); });
  }

  TimedLab lab_;
};

TEST_F(Retrying, ARetryGoesToAnotherAgentAndMakesTheTestFlaky) {
  lab_.add_agent();
  lab_.add_agent();
  lab_.add_tests(1, 1);
  lab_.outcome_of = [](const std::string&, AgentId, std::uint32_t attempt) {
    return attempt == 1 ? Outcome::failed : Outcome::passed;
  };
  EXPECT_EQ(lab_.run({.retry = {.retries = 3}}).exit_code, 0);
  ASSERT_EQ(lab_.batches.size(), 2);
  EXPECT_NE(lab_.batches[0].agent, lab_.batches[1].agent);
  EXPECT_EQ(lab_.accounts.at(1).outcome_of(0), Outcome::flaky);
  EXPECT_EQ(lab_.run({.retry = {.retries = 3, .fail_on_flaky = true}}).exit_code, 1);
}

TEST_F(Retrying, ASkipDoesNotClearAFailure) {
  lab_.add_agent();
  lab_.add_tests(1, 1);
  lab_.outcome_of = [](const std::string&, AgentId, std::uint32_t attempt) {
    return attempt == 1 ? Outcome::failed : Outcome::skipped;
  };
  EXPECT_EQ(lab_.run({.retry = {.retries = 1}}).exit_code, 1);
}

TEST_F(Retrying, TheBudgetIsForTheWholeRun) {
  lab_.add_agent();
  lab_.add_tests(100, 1);
  lab_.outcome_of = [](const std::string& test, AgentId, std::uint32_t) {
    return test.ends_with('0') ? Outcome::failed : Outcome::passed;
  };
  EXPECT_EQ(lab_.run({.retry = {.retries = 5, .budget = 7}}).exit_code, 1);
  EXPECT_EQ(retries_made(), 7);
  EXPECT_TRUE(noted("budget of 7 is spent"));
}

TEST_F(Retrying, ABrokenBuildIsNotRetriedTestByTest) {
  lab_.add_agent();
  lab_.add_tests(100, 1);
  lab_.outcome_of = [](const std::string&, AgentId, std::uint32_t) { return Outcome::failed; };
  lab_.run({.retry = {.retries = 1, .budget = 1000}});
  EXPECT_LE(retries_made(), 31);
  EXPECT_TRUE(noted("retries do not help"));
}

TEST_F(Retrying, AnAgentWhoseFailuresPassElsewhereGetsNoMoreWork) {
  const AgentId sick = lab_.add_agent();
  lab_.add_agent();
  lab_.add_tests(100, 1);
  lab_.outcome_of = [&](const std::string&, AgentId agent, std::uint32_t) {
    return agent == sick ? Outcome::failed : Outcome::passed;
  };
  EXPECT_EQ(lab_.run({.retry = {.retries = 1}}).exit_code, 0);
  EXPECT_LE(retries_made(), 5);
  EXPECT_TRUE(noted("agent-0 is benched"));
}

}  // namespace
}  // namespace muster
