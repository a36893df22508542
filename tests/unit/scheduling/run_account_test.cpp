#include "model/run/run_account.h"

#include <gtest/gtest.h>

#include "model/listing_comparison.h"

namespace muster {
namespace {

RunAccount account_of(const std::vector<RunEvent>& events) {
  RunAccount account;
  for (const RunEvent& event : events) account.apply(event);
  return account;
}

AttemptEnded attempt_in_host(std::uint64_t host, Outcome outcome) { return {0, {.outcome = outcome, .host = host}}; }

TEST(RunAccount, NoEventOfAPassingRunCanBeLeftOut) {
  const std::vector<RunEvent> events{RunBegan{.awaited = {"listing", "clean-up"}},
                                     StepEnded{"listing"},
                                     TestsListed{"suite", {}, {{"a"}}},
                                     attempt_in_host(7, Outcome::passed),
                                     Verdict{0, Outcome::passed},
                                     HostClosed{7},
                                     StepEnded{"clean-up"}};
  EXPECT_EQ(account_of(events).exit_code(), ExitCode::passed);
  for (const std::ptrdiff_t lost : {0, 1, 4, 5, 6}) {
    std::vector<RunEvent> rest = events;
    rest.erase(rest.begin() + lost);
    EXPECT_EQ(account_of(rest).exit_code(), ExitCode::incomplete) << lost;
  }
}

RunAccount account_with_cases(std::vector<CaseAttempt> cases) {
  return account_of({RunBegan{}, TestsListed{"suite", {}, {{"file"}}},
                     AttemptEnded{0, {.outcome = Outcome::failed, .cases = std::move(cases)}}});
}

TEST(RunAccount, ReopeningATestWithdrawsItsCases) {
  RunAccount account = account_with_cases({{"/a", Outcome::failed}, {"/b", Outcome::passed}});
  account.apply(account.verdict_for(0, Outcome::failed, ""));
  EXPECT_EQ(account.totals().tests, 2);
  account.apply(Reopened{{0}});
  EXPECT_EQ(account.totals().tests, 1);
  account.apply(account.verdict_for(0, Outcome::not_run, "its set-up has gone"));
  EXPECT_EQ(account.tally().total(), 1);
  EXPECT_EQ(account.exit_code(), ExitCode::incomplete);
}

TEST(RunAccount, AQuarantinedCaseDoesNotExcuseACrashOfItsTest) {
  RunAccount account = account_with_cases({{.suffix = "/a", .outcome = Outcome::failed, .quarantined = true}});
  account.apply(account.verdict_for(0, Outcome::crashed, "two agents died while they ran it"));
  EXPECT_EQ(account.tally().failures(), 2);
  EXPECT_EQ(account.totals().failures, 1);
}

TEST(RunAccount, ARecordedPassDoesNotOutrankTheEvents) {
  EXPECT_EQ(account_of({RunBegan{}, TestsListed{"suite", {}, {{"a"}}}, RunEnded{0}}).exit_code(), ExitCode::incomplete);
}

TEST(RunAccount, AQuarantinedFailureIsCountedButIsNoFailureOfTheRun) {
  const RunAccount account = account_of(
      {RunBegan{}, TestsListed{"suite", {}, {{.name = "a", .quarantined = true}}}, Verdict{0, Outcome::failed}});
  EXPECT_EQ(account.tally().failures(), 1);
  EXPECT_EQ(account.totals().failures, 0);
  EXPECT_EQ(account.exit_code(), ExitCode::passed);
}

TEST(RunAccount, ATestThatOnceFailedStaysFlakyWhenItIsRunAgain) {
  RunAccount account = account_of({RunBegan{}, TestsListed{"suite", {}, {{"a"}}}, attempt_in_host(1, Outcome::failed),
                                   attempt_in_host(2, Outcome::passed), Verdict{0, Outcome::flaky}, HostClosed{2}});
  EXPECT_EQ(account.unproven_tests(), std::vector<TestId>{0});
  account.apply(Reopened{{0}});
  EXPECT_EQ(account.totals().settled, 0);
  EXPECT_FALSE(account.has_open_hosts());
  account.apply(attempt_in_host(3, Outcome::passed));
  EXPECT_EQ(account.outcome_of(0), Outcome::flaky);
}

TEST(RunAccount, AnExitStatusThatAFailureExplainsProvesNothingOfTheOtherTests) {
  const RunAccount account =
      account_of({RunBegan{}, TestsListed{"suite", {}, {{"a"}, {"b"}}}, attempt_in_host(1, Outcome::failed),
                  AttemptEnded{1, {.outcome = Outcome::passed, .host = 1}}, HostClosed{1, true}});
  EXPECT_EQ(account.unproven_tests(), std::vector<TestId>{1});
}

TEST(RunAccount, AnErrorAfterTheEndStillCounts) {
  EXPECT_EQ(account_of({RunEnded{0}, Problem{Severity::note}}).exit_code(), ExitCode::passed);
  EXPECT_EQ(account_of({RunEnded{0}, Problem{Severity::incomplete}}).exit_code(), ExitCode::incomplete);
}

TEST(ListingComparison, OnlyOrderAndTheValuesOfRowsMayDiffer) {
  const auto digest = [](const Strings& names) {
    std::vector<TestCase> tests;
    for (const std::string& name : names) tests.push_back({name});
    return listing_digest(tests);
  };
  EXPECT_EQ(digest({"a.py::x[1]", "a.py::y", "C.M(port: 1)"}), digest({"C.M(port: 2)", "a.py::y", "a.py::x[2]"}));
  EXPECT_NE(digest({"a.py::x[1]"}), digest({"a.py::x[1]", "a.py::x[2]"}));
  EXPECT_NE(digest({"v(1)/a.py::x[1]"}), digest({"v(1)/a.py::y[1]"}));
}

}  // namespace
}  // namespace muster
