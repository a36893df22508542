#include "runners/googletest/printed_transcript.h"

#include <gtest/gtest.h>

#include <array>

#include "platform/files.h"

namespace muster {
namespace {

/// Plays what a GoogleTest program with the tests S.A and S.B prints and reports on Windows.
class PrintedMarkers : public testing::Test, public Batch {
 protected:
  void play(const std::string& output, const std::string& reported_tests = "") {
    const platform::TemporaryFolder folder;
    const fs::path report = folder.path() / "report.json";
    if (!reported_tests.empty())
      write_file(report, R"({"testsuites":[{"name":"S","testsuite":[)" + reported_tests + "]}]}");
    googletest::PrintedTranscript transcript(*this, {0, 1});
    transcript.add(output);
    transcript.finish({}, report);
  }

  static std::string passing(const std::string& name) {
    return "[ RUN      ] " + name + "\n[       OK ] " + name + " (0 ms)\n";
  }

  std::map<std::size_t, Outcome> outcomes;
  std::string errors;

 private:
  bool wait(platform::Handles /*handles*/, Seconds /*at_most*/) override { return true; }
  void fail(std::string message, std::string /*output*/) override { errors += message; }
  void note(std::string /*message*/) override {}
  std::optional<std::size_t> take_next() override { return std::nullopt; }
  const TestCase& test(std::size_t index) const override { return tests_.at(index); }
  unsigned slots() const override { return 1; }
  void started(std::size_t /*index*/) override {}
  void printed(std::size_t /*index*/, std::string_view /*bytes*/) override {}
  void attach(std::optional<std::size_t> /*index*/, const fs::path& /*file*/) override {}
  void ended(std::size_t /*index*/) override {}
  void finished(std::size_t index, TestResult result) override { outcomes[index] = result.outcome; }
  void new_process() override {}

  std::array<TestCase, 2> tests_{{{.name = "S.A"}, {.name = "S.B"}}};
};

TEST_F(PrintedMarkers, PassNothingWithoutAReport) {
  play(passing("S.A") + passing("S.B") + "[----------] Global test environment tear-down\n");
  EXPECT_EQ(outcomes, (std::map<std::size_t, Outcome>{{0, Outcome::not_run}, {1, Outcome::not_run}}));
  EXPECT_TRUE(contains(errors, "wrote no report"));
}

TEST_F(PrintedMarkers, DoNotPassATestThatTheReportNeverSawStart) {
  play(passing("S.A") + passing("S.B") + "[----------] 2 tests from S (0 ms total)\n",
       R"({"name":"A","timestamp":"2025-01-01T00:00:00Z"},{"name":"B","timestamp":"1970-01-01T00:00:00Z"})");
  EXPECT_EQ(outcomes, (std::map<std::size_t, Outcome>{{0, Outcome::passed}}));
}

TEST_F(PrintedMarkers, DoNotMakeUpForAnOldReport) {
  play(passing("S.A") + "[----------] 1 test from S (0 ms total)\n", R"({"name":"A"})");
  EXPECT_TRUE(outcomes.empty());
  EXPECT_TRUE(contains(errors, "1.10 or later"));
}

TEST_F(PrintedMarkers, ShowThatADeathWasInATearDown) {
  play(passing("S.A"));
  EXPECT_TRUE(contains(errors, "tear-down"));
}

}  // namespace
}  // namespace muster
