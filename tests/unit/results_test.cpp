#include "formats/results.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "platform/files.h"
#include "platform/system.h"

namespace muster {
namespace {

using Results = std::vector<ReportedResult>;

Results read_text(const std::string& xml) {
  const platform::TemporaryFolder folder;
  write_file(folder.path() / "report", xml);
  return read_results(folder.path() / "report");
}

std::string tally_of(const Results& results) {
  std::map<std::string_view, int> counts;
  for (const ReportedResult& result : results) ++counts[name_of(result.outcome)];
  Strings parts;
  for (const auto& [name, count] : counts) parts.push_back(std::to_string(count) + " " + std::string(name));
  return join(parts, ", ");
}

bool is_cut_short(const std::string& xml) {
  const platform::TemporaryFolder folder;
  write_file(folder.path() / "report", xml);
  return read_results(folder.path() / "report", CountCheck::on).size() > read_text(xml).size();
}

TEST(ResultsCount, MoreTestsThanCasesIsAReportCutShort) {
  EXPECT_TRUE(is_cut_short("<testsuite tests='2'><testcase/></testsuite>"));
  EXPECT_TRUE(is_cut_short("<testsuites tests='2'><testsuite tests='1'><testcase/></testsuite></testsuites>"));
  EXPECT_TRUE(is_cut_short("<testsuites><testsuite><testcase/></testsuite><testsuite tests='1'/></testsuites>"));
  EXPECT_TRUE(is_cut_short("<testsuite tests='2' skipped='1'><testcase><skipped/></testcase></testsuite>"));
}

TEST(ResultsCount, OtherWaysToCountAreNot) {
  EXPECT_FALSE(is_cut_short("<testsuite tests='2' skipped='1'><testcase/></testsuite>"));
  EXPECT_FALSE(is_cut_short("<testsuite tests='2'><testcase><flakyFailure/></testcase></testsuite>"));
  EXPECT_FALSE(is_cut_short("<testsuites tests='1'><testsuite tests='5'><testcase/></testsuite></testsuites>"));
  for (const char* mark : {"hostname='tbd'", "doctest_version='2.4.9'", "name='pytest'"})
    EXPECT_FALSE(is_cut_short(std::string("<testsuites><testsuite tests='9' ") + mark +
                              "><testcase/></testsuite></testsuites>"));
}

/// Reports written by other tools, which are kept beside the repository.
class ResultsCorpus : public testing::Test {
 protected:
  void SetUp() override {
    if (fs::exists(folder_)) return;
    ASSERT_FALSE(platform::variable("CI")) << "there is no " << folder_;
    GTEST_SKIP() << "there is no " << folder_;
  }

  Results read(const std::string& file) const { return read_results(folder_ / file); }

  ReportedResult find(const std::string& file, const std::string& name) const {
    const Results results = read(file);
    return results.at(std::ranges::find(results, name, &ReportedResult::name) - results.begin());
  }

 private:
  fs::path folder_ = "../shared/corpus";  // From the repository's root, where scripts/test runs.
};

TEST_F(ResultsCorpus, EveryFileHasItsOutcomes) {
  EXPECT_EQ(tally_of(read("junit/googletest.xml")), "4 failed, 17 passed, 3 skipped");
  EXPECT_EQ(tally_of(read("junit/nested-suites.xml")), "5 passed");
  EXPECT_EQ(tally_of(read("junit/pytest-fail.xml")), "1 failed, 3 passed, 1 skipped");
  EXPECT_EQ(tally_of(read("trx/mstest-aborted.trx")), "1 crashed, 3 failed, 19 not_run, 2 passed");
  EXPECT_EQ(tally_of(read("trx/mstest-timeout.trx")), "1 passed, 1 timed_out");
  EXPECT_EQ(tally_of(read("trx/mstest2008-data-driven.trx")), "3 passed");
  EXPECT_EQ(tally_of(read("trx/mstest2013-data-driven.trx")), "3 passed");
  EXPECT_EQ(tally_of(read("trx/vstest-nunit.trx")), "3 failed, 2 passed, 1 skipped");
}

TEST_F(ResultsCorpus, JUnitDetails) {
  const ReportedResult test = find("junit/pytest-fail.xml", "test_rsh_events");
  EXPECT_EQ(test.class_name, "test.test_spark.SparkTests");
  EXPECT_EQ(test.file, "test/test_spark.py");
  EXPECT_EQ(test.duration_s, 7.541);
  EXPECT_TRUE(test.message.ends_with("AssertionError: 143 != 0"));
}

TEST_F(ResultsCorpus, TrxDetails) {
  const ReportedResult old = find("trx/mstest2008-data-driven.trx", "OmitTest");
  EXPECT_EQ(old.class_name, "DataDrivenTests.UnitTest1");
  EXPECT_EQ(old.duration_s, 0.1169751);
  const ReportedResult test = find("trx/vstest-nunit.trx", "TestThrowingException");
  EXPECT_TRUE(test.message.starts_with("System.Exception : Pretty good exception\nat SampleProject"));
  EXPECT_EQ(test.output, "Running SampleProject.Tests.NUnit tests");
  EXPECT_EQ(find("trx/vstest-nunit.trx", "SkipTest").duration_s, std::nullopt);
}

TEST(Results, NoJUnitFailureIsLost) {
  const Results results = read_text(R"(<testsuite name="s" file="s.js"><error message="no database"/>
    <testcase name="both" time="1,234.5"><skipped/><error/></testcase>
    <testcase name="by status" status="failed" time="0,25"/>
    <testcase name="retried" time="NaN"><flakyFailure message="once"/></testcase></testsuite>)");
  ASSERT_EQ(tally_of(results), "3 failed, 1 flaky");
  EXPECT_EQ(results[0].message, "no database");
  EXPECT_EQ(results[1].file, "s.js");
  EXPECT_EQ(results[1].duration_s, 1234.5);
  EXPECT_EQ(results[2].duration_s, 0.25);
  EXPECT_EQ(results[3].duration_s, std::nullopt);
}

TEST(Results, NamedRowsReplaceTheirParentUnlessOnlyItFailed) {
  const Results results = read_text(R"xml(<TestRun><Results>
    <UnitTestResult testName="A" outcome="Failed"><InnerResults>
      <UnitTestResult testName="A (1)" outcome="Failed" duration="1.02:03:04"/>
      <UnitTestResult testName="A (2)" outcome="Passed"/></InnerResults></UnitTestResult>
    <UnitTestResult testName="B" outcome="Failed"><InnerResults>
      <UnitTestResult testName="B (1)" outcome="Passed"/></InnerResults></UnitTestResult></Results></TestRun>)xml");
  ASSERT_EQ(tally_of(results), "2 failed, 2 passed");
  EXPECT_EQ(results[0].duration_s, 93784);
  EXPECT_EQ(results[3].name, "B");
}

TEST(Results, ReadTheSameHoweverTheyWereSaved) {
  const std::u16string xml =
      u"\uFEFF<testsuite>\r\n<testcase name='Größe'><failure>a\r\nb</failure></testcase></testsuite>";
  const std::string utf8 = "<testsuite>\r\n<testcase name='Größe'><failure>a\r\nb</failure></testcase></testsuite>";
  const std::string utf16(reinterpret_cast<const char*>(xml.data()), 2 * xml.size());
  for (const std::string& bytes : {utf8, "\xEF\xBB\xBF" + utf8, utf16}) {
    const Results results = read_text(bytes);
    ASSERT_EQ(tally_of(results), "1 failed");
    EXPECT_EQ(results[0].name, "Größe");
    EXPECT_EQ(results[0].message, "a\nb");
  }
}

TEST(Results, AFailureAfterHugeOutputIsRead) {
  const std::string log = std::string(std::size_t{6} << 20, 'x') + "&amp;" + std::string(std::size_t{6} << 20, 'y');
  for (const std::string& output : {log, "<![CDATA[" + log + "]]>"}) {
    const Results results = read_text("<testsuite><testcase><system-out>" + output +
                                      "</system-out></testcase><testcase><failure/></testcase></testsuite>");
    EXPECT_EQ(tally_of(results), "1 failed, 1 passed");
  }
}

TEST(Results, AFailureThatOnlyTheSummaryHasIsKept) {
  EXPECT_EQ(tally_of(read_text("<testsuites errors='1'><testsuite errors='1'><testcase/></testsuite></testsuites>")),
            "1 failed, 1 passed");
  EXPECT_EQ(tally_of(read_text("<TestRun><Results><UnitTestResult outcome='Passed'/></Results>"
                               "<ResultSummary outcome='Failed'/></TestRun>")),
            "1 failed, 1 passed");
}

TEST(Results, WhatCannotBeReadWholeIsRefused) {
  std::string opening;
  std::string closing;
  for (int depth = 0; depth < 100'000; ++depth) {
    opening += "<testsuite>";
    closing += "</testsuite>";
  }
  EXPECT_THROW(read_text(opening + closing), InputError);
  EXPECT_THROW(read_text(std::string("<testsuite/>") + '\0' + "<testsuite/>"), InputError);
  EXPECT_THROW(read_text("<!DOCTYPE testsuite [<!ENTITY a 'b'>]><testsuite name='&a;'/>"), InputError);
}

TEST(Results, OtherFilesAreRefused) {
  for (const char* text : {"", "<testsuite>", "<html/>", "{}"}) EXPECT_THROW(read_text(text), InputError) << text;
}

}  // namespace
}  // namespace muster
