#include <gtest/gtest.h>

#include "platform/files.h"
#include "runners/pytest/collection.h"
#include "runners/pytest/project/project.h"
#include "runners/pytest/reports.h"

namespace muster::pytest {
namespace {

Message message(const Strings& fields) {
  std::string line = encode_message(fields);
  line.pop_back();
  return Message(line);
}

TestResult result_of(const std::vector<std::pair<std::string, std::string>>& phases) {
  Reports reports;
  for (const auto& [phase, outcome] : phases) reports.add(message({"report", phase, outcome, "text of " + phase}));
  return reports.result(message({"finished", "10", "3", "5"}));
}

Collection collection_of(const std::vector<Strings>& messages, const PathMap& paths = {}) {
  Collection collection(paths);
  for (const Strings& fields : messages) EXPECT_TRUE(collection.add(message(fields)));
  return collection;
}

TEST(PytestMessage, CarriesAnyText) {
  const Message parsed = message({"printed", "a\tb\n100%25", "", "%"});
  EXPECT_TRUE(parsed.is("printed"));
  EXPECT_EQ(parsed.text(0), "a\tb\n100%25");
  EXPECT_EQ(parsed.text(2), "%");
  EXPECT_EQ(parsed.text(3), "");
}

TEST(PytestReports, OnlyAPassedCallIsAPass) {
  EXPECT_EQ(result_of({{"call", "passed"}}).outcome, Outcome::passed);
  EXPECT_EQ(result_of({{"setup", "passed"}, {"teardown", "passed"}}).outcome, Outcome::failed);
  EXPECT_EQ(result_of({{"call", "rerun"}}).outcome, Outcome::failed);
}

TEST(PytestReports, ATestCountsBesideItsSubtests) {
  Reports reports;
  const CaseResult subtest = reports.add_subtest(message({"subtest", "(n=1)", "failed", "0.5", "why", "printed"}));
  EXPECT_EQ(subtest.name, "(n=1)");
  EXPECT_EQ(subtest.outcome, Outcome::failed);
  reports.add(message({"report", "call", "passed", ""}));
  const TestResult result = reports.result(message({"finished", "1", "0", "0"}));
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_EQ(result.own_outcome, Outcome::passed);
}

TEST(PytestReports, AFailureInAnyPhaseWins) {
  EXPECT_EQ(result_of({{"setup", "skipped"}, {"teardown", "failed"}}).outcome, Outcome::failed);
  EXPECT_EQ(result_of({{"call", "failed"}, {"teardown", "failed"}}).message,
            "text of call\n\nError in tear-down: text of teardown");
}

TEST(PytestReports, SharedFixturesAreNotTheTestsOwnTime) {
  const TestResult result = result_of({{"call", "passed"}});
  EXPECT_EQ(result.duration_s, 2);
  EXPECT_EQ(result.setup_s, 3);
}

TEST(PytestCollection, TiesAreTransitive) {
  const std::vector<TestCase> tests = collection_of({{"test", "a", "m", "", "x"},
                                                     {"test", "b", "m", "", "y"},
                                                     {"test", "c", "m", "", "y", "x"},
                                                     {"test", "d", "m", "", "z"},
                                                     {"test", "e", "m", ""}})
                                          .tests();
  EXPECT_NE(tests[0].together, "");
  EXPECT_EQ(tests[0].together, tests[1].together);
  EXPECT_EQ(tests[0].together, tests[2].together);
  EXPECT_NE(tests[0].together, tests[3].together);
  EXPECT_EQ(tests[4].together, "");
}

TEST(PytestCollection, RepeatedIdsAreToldApart) {
  const Collection collection = collection_of({{"test", "a", "m"}, {"test", "a", "m"}, {"test", "a", "m"}});
  EXPECT_EQ(collection.position_of("a"), 0);
  EXPECT_EQ(collection.position_of("a #3"), 2);
}

TEST(PytestCollection, NamesDoNotDependOnTheAgentOrTheOrder) {
  const Collection here = collection_of({{"test", "t[/shop/a]", "m"}, {"test", "u", "m"}});
  const Collection there = collection_of({{"test", "u", "m"}, {"test", "t[/ws/shop/a]", "m"}}, {"/ws", {"/shop"}});
  EXPECT_EQ(there.position_of("t[/shop/a]"), 1);
  EXPECT_EQ(here.fingerprint(), there.fingerprint());
  EXPECT_NE(here.fingerprint(), collection_of({{"test", "u", "m"}}).fingerprint());
}

TEST(PytestCollection, ExplainsAMissingTest) {
  const Collection collection = collection_of({{"broken", "a.py", "ImportError"}, {"skipped", "gui", "no display"}});
  EXPECT_TRUE(contains(collection.why_missing("a.py::test"), "ImportError"));
  EXPECT_TRUE(contains(collection.why_missing("gui/b.py::test"), "no display"));
  EXPECT_FALSE(contains(collection.why_missing("guide.py::test"), "no display"));
}

TEST(PytestProject, SettingsOutrankANearerProjectFile) {
  const platform::TemporaryFolder top;
  const fs::path test = top.path() / "part/tests/test_a.py";
  write_file(test, "");
  write_file(top.path() / "part/pyproject.toml", "[project]");
  EXPECT_EQ(project_root(test), top.path() / "part");
  write_file(top.path() / "tox.ini", "[pytest]");
  EXPECT_EQ(project_root(test), top.path());
}

TEST(PytestProject, RunsWhereTheUserIsUnlessTheTargetIsAnotherProject) {
  const platform::TemporaryFolder top;
  const fs::path part = top.path() / "part";
  const fs::path test = part / "tests/test_a.py";
  write_file(test, "");
  EXPECT_EQ(working_folder(test, top.path()), top.path());
  EXPECT_EQ(working_folder(test, "/"), part / "tests");
  write_file(part / "pytest.ini", "");
  EXPECT_EQ(working_folder(test, top.path()), top.path());
  EXPECT_EQ(working_folder(part, top.path()), part);
  write_file(part / "setup.py", "");
  EXPECT_EQ(working_folder(test, top.path()), part);
  EXPECT_EQ(working_folder(test, part / "tests"), part / "tests");
}

TEST(PytestProject, TestsInAnEnvironmentDoNotMakeAProject) {
  const platform::TemporaryFolder top;
  for (const char* name : {"env/pyvenv.cfg", "env/lib/test_a.py", "node_modules/test_a.py", "tool.py"}) {
    write_file(top.path() / name, "");
  }
  EXPECT_FALSE(recognises(top.path()));
  write_file(top.path() / "checks/unit/a_test.py", "");
  EXPECT_TRUE(recognises(top.path()));
}

}  // namespace
}  // namespace muster::pytest
