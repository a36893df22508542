#include "client/why/investigation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "client/why/explanation.h"

namespace muster::client {
namespace {

std::vector<NamedTest> tests_called(const std::string& prefix, std::size_t count) {
  std::vector<NamedTest> tests;
  tests.reserve(count);
  for (std::size_t number = 0; number < count; ++number)
    tests.push_back({"suite", {}, prefix + std::to_string(number)});
  return tests;
}

bool includes_test(const std::vector<NamedTest>& tests, const std::string& name) {
  return std::ranges::count(tests, name, &NamedTest::name) > 0;
}

Strings names_among(const std::vector<NamedTest>& tests) {
  Strings names;
  for (const NamedTest& test : tests) names.push_back(test.name);
  return names;
}

class Investigating : public testing::Test {
 protected:
  Finding with_failure_when(const std::function<bool(const Arrangement&)>& fails) {
    runs = 0;
    return investigate(suspects, [&](const Arrangement& arrangement) {
      ++runs;
      return fails(arrangement) ? Observation::failed : Observation::passed;
    });
  }

  Explanation explained(const Finding& finding) const {
    return explain({7, true, "Victim", {"suite", {}, "Victim"}, "a", true, suspects}, finding);
  }

  Suspects suspects{"a", {tests_called("T", 20)}, tests_called("T", 40), tests_called("N", 5), {"b", "c"}};
  std::size_t runs = 0;
};

TEST_F(Investigating, NamesThePolluterAmongAThousandInFifteenRuns) {
  suspects.predecessors = {tests_called("T", 1000)};
  for (std::size_t position = 0; position < 1000; position += 37) {
    const std::string polluter = "T" + std::to_string(position);
    const Finding finding =
        with_failure_when([&](const Arrangement& run) { return includes_test(run.after, polluter); });
    EXPECT_EQ(finding.cause, Cause::polluter);
    EXPECT_EQ(names_among(finding.failing.arrangement.after), Strings{polluter});
    EXPECT_LE(runs, 15U);
  }
}

TEST_F(Investigating, NamesTestsThatPolluteOnlyTogether) {
  const Finding finding = with_failure_when(
      [](const Arrangement& run) { return includes_test(run.after, "T3") && includes_test(run.after, "T15"); });
  EXPECT_EQ(names_among(finding.failing.arrangement.after), (Strings{"T3", "T15"}));
  EXPECT_EQ(explained(finding).command, "muster runs replay --remote 7 Victim --after T3 --after T15 --agent a");
}

TEST_F(Investigating, NamesNoSingleTestWhenItTakesMany) {
  const Finding finding = with_failure_when([](const Arrangement& run) { return run.after.size() > 12; });
  EXPECT_EQ(finding.cause, Cause::polluter);
  EXPECT_EQ(finding.failing.arrangement.after.size(), 20U);
  EXPECT_EQ(explained(finding).command, "muster runs replay --remote 7 Victim --agent a");
}

TEST_F(Investigating, FindsAMissingPredecessor) {
  const Finding finding = with_failure_when([](const Arrangement& run) { return !includes_test(run.after, "T31"); });
  EXPECT_EQ(finding.cause, Cause::missing_predecessor);
  EXPECT_EQ(names_among(finding.passing.arrangement.after), Strings{"T31"});
  EXPECT_EQ(explained(finding).command, "muster runs replay --remote 7 Victim --alone --agent a");
}

TEST_F(Investigating, FindsANeighbourThatWinsOnlySomeRaces) {
  int races = 0;
  const Finding finding =
      with_failure_when([&](const Arrangement& run) { return includes_test(run.beside, "N3") && ++races % 3 != 0; });
  EXPECT_EQ(finding.cause, Cause::neighbour);
  EXPECT_EQ(
      explained(finding).rule,
      (Strings{"[[rule]]", R"(filter = "FullyQualifiedName=Victim|FullyQualifiedName=N3")", R"(lock = "Victim")"}));
}

TEST_F(Investigating, FindsAnAgentWhereItPasses) {
  const Finding finding = with_failure_when([](const Arrangement& run) { return run.agent != "c"; });
  EXPECT_EQ(finding.cause, Cause::agent);
  EXPECT_EQ(finding.failing.arrangement.agent, "a");
  EXPECT_EQ(finding.passing.arrangement.agent, "c");
}

TEST_F(Investigating, BlamesNothingElseForATestThatAlwaysOrNeverFails) {
  EXPECT_EQ(with_failure_when([](const Arrangement&) { return true; }).cause, Cause::itself);
  const Finding finding = with_failure_when([](const Arrangement&) { return false; });
  EXPECT_EQ(finding.cause, Cause::not_reproduced);
  EXPECT_EQ(explained(finding).command, "");
}

TEST_F(Investigating, TakesAFailureOfEverySoManyRunsForChance) {
  for (std::size_t period = 2; period <= 4; ++period) {
    for (std::size_t phase = 0; phase < period; ++phase)
      EXPECT_EQ(with_failure_when([&](const Arrangement&) { return runs % period == phase; }).cause, Cause::chance);
  }
}

TEST_F(Investigating, RarelyBlamesAnythingForChance) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const unsigned percent : {10U, 30U, 50U, 80U}) {
    int blamed = 0;
    for (int round = 0; round < 300; ++round) {
      const Finding finding = with_failure_when([&](const Arrangement&) { return random() % 100 < percent; });
      if (finding.passing.runs() > 0) ++blamed;
    }
    EXPECT_LE(blamed, 6) << percent;
  }
}

TEST_F(Investigating, DrawsNothingFromRunsWithoutAResult) {
  const Finding finding = investigate(suspects, [](const Arrangement& run) {
    return run == Arrangement{.agent = "a"} ? Observation::failed : Observation::nothing;
  });
  EXPECT_EQ(explained(finding).sentence, "Victim fails by itself: it failed in all 10 runs (alone).");
  EXPECT_THROW(investigate(suspects, [](const Arrangement&) { return Observation::nothing; }), Error);
}

}  // namespace
}  // namespace muster::client
