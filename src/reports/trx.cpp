#include <fmt/core.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cmath>
#include <map>

#include "formats/xml_writer.h"
#include "reports/reports.h"

namespace muster {
namespace {

constexpr const char* unit_test_type = "13cdc9d9-ddb5-4fa4-a97d-d965ccfc6d4b";
constexpr const char* unlisted_results = "8c84fa94-04c1-424b-9868-57a2d4851a1d";
constexpr const char* all_results = "19431567-8539-422a-85d7-44ee4e166bda";

std::string guid_of(const std::string& name) {
  return boost::uuids::to_string(boost::uuids::name_generator_sha1(boost::uuids::ns::oid())(name));
}

std::string time_span(Seconds duration) {
  const long long ticks = std::llround(duration * 1e7);
  const long long whole = ticks / 10'000'000;
  const std::string days = whole >= 86400 ? fmt::format("{}.", whole / 86400) : "";
  return fmt::format("{}{:02}:{:02}:{:02}.{:07}", days, whole / 3600 % 24, whole / 60 % 60, whole % 60,
                     ticks % 10'000'000);
}

/// Many readers know no failure but "Failed", so a crash or a timeout is one too; its message says which.
const char* outcome_word(Outcome outcome) {
  if (is_failure(outcome)) return "Failed";
  return is_pass(outcome) ? "Passed" : "NotExecuted";
}

/// Where the stack trace of .NET or Mono begins in a message.
std::size_t stack_trace_in(std::string_view message) {
  return std::min(message.find("\n   at "), message.find("\n  at "));
}

/// Azure Pipelines keeps a test's history under its class and this name, so the class must not be in it again.
std::string method_name(const ListedTest& test) {
  return test.name.starts_with(test.group + ".") ? test.name.substr(test.group.size() + 1) : test.name;
}

class TrxWriter {
 public:
  TrxWriter(const RunView& view, std::ostream& out)
      : view_(view),
        results_(view.results()),
        xml_(out),
        run_key_(fmt::format("{} {}", view.run.id, view.run.created_at)) {
    std::map<std::string, int> seen;
    for (const TestView& test : results_) {
      const std::string key = fmt::format("{}\n{}", view.sources[test.source].name, view.title(test));
      const std::string test_id = guid_of(fmt::format("{}\n{}", key, seen[key]++));
      ids_.push_back({test_id, guid_of(run_key_ + test_id)});
    }
  }

  void write() {
    const std::string start = format_timestamp(view_.run.created_at);
    const std::string finish = format_timestamp(view_.run.created_at + (view_.end ? view_.end->duration_s : 0));
    xml_.element("TestRun",
                 {{"id", guid_of(run_key_)},
                  {"name", fmt::format("Muster run {}: {}", view_.run.id, view_.run.title)},
                  {"runUser", view_.run.user},
                  {"xmlns", "http://microsoft.com/schemas/VisualStudio/TeamTest/2010"}},
                 [&] {
                   xml_.element("Times",
                                {{"creation", start}, {"queuing", start}, {"start", start}, {"finish", finish}});
                   xml_.element("TestSettings", {{"name", "default"}, {"id", guid_of("settings")}}, [&] {
                     xml_.element("Deployment", {{"runDeploymentRoot", fmt::format("run-{}", view_.run.id)}});
                   });
                   write_each("Results", &TrxWriter::write_result);
                   write_each("TestDefinitions", &TrxWriter::write_definition);
                   write_each("TestEntries", &TrxWriter::write_entry);
                   xml_.element("TestLists", {}, [&] {
                     xml_.element("TestList", {{"name", "Results Not in a List"}, {"id", unlisted_results}});
                     xml_.element("TestList", {{"name", "All Loaded Results"}, {"id", all_results}});
                   });
                   write_summary(finish);
                 });
  }

 private:
  struct Ids {
    std::string test;
    std::string execution;
  };

  void write_each(const char* name, void (TrxWriter::*write_one)(const TestView&, const Ids&)) {
    if (results_.empty()) return;
    xml_.element(name, {}, [&] {
      for (std::size_t index = 0; index < ids_.size(); ++index) (this->*write_one)(results_[index], ids_[index]);
    });
  }

  void write_result(const TestView& test, const Ids& ids) {
    const Attempt evidence = view_.evidence(test);
    const Attempt& last = test.attempts.empty() ? evidence : view_.attempt(test.attempts.back());
    xml_.element("UnitTestResult",
                 {{"executionId", ids.execution},
                  {"testId", ids.test},
                  {"testName", view_.title(test)},
                  {"computerName", last.agent},
                  {"duration", time_span(last.duration_s)},
                  {"startTime", format_timestamp(last.started_at)},
                  {"endTime", format_timestamp(last.started_at + last.duration_s)},
                  {"testType", unit_test_type},
                  {"outcome", outcome_word(outcome_for_ci(test))},
                  {"testListId", unlisted_results},
                  {"relativeResultsDirectory", ids.execution}},
                 [&] {
                   if (!evidence.output.empty() || !evidence.message.empty()) write_output(evidence);
                   if (view_.artifacts_of(test).empty()) return;
                   xml_.element("ResultFiles", {}, [&] {
                     for (const std::string& path : view_.artifacts_of(test))
                       xml_.element("ResultFile", {{"path", path}});
                   });
                 });
  }

  void write_output(const Attempt& attempt) {
    xml_.element("Output", {}, [&] {
      if (!attempt.output.empty()) xml_.text_element("StdOut", {}, attempt.output);
      if (attempt.message.empty()) return;
      const std::size_t trace = stack_trace_in(attempt.message);
      xml_.element("ErrorInfo", {}, [&] {
        xml_.text_element("Message", {}, attempt.message.substr(0, trace));
        if (trace != std::string::npos) xml_.text_element("StackTrace", {}, attempt.message.substr(trace + 1));
      });
    });
  }

  void write_definition(const TestView& test, const Ids& ids) {
    const std::string& source = view_.sources[test.source].name;
    xml_.element("UnitTest", {{"name", view_.title(test)}, {"storage", source}, {"id", ids.test}}, [&] {
      xml_.element("Execution", {{"id", ids.execution}});
      xml_.element("TestMethod", {{"codeBase", source},
                                  {"adapterTypeName", "executor://muster"},
                                  {"className", test.listed.group.empty() ? source : test.listed.group},
                                  {"name", source.ends_with(".dll") ? method_name(test.listed) : test.listed.name}});
    });
  }

  void write_entry(const TestView& /*test*/, const Ids& ids) {
    xml_.element("TestEntry", {{"testId", ids.test}, {"executionId", ids.execution}, {"testListId", unlisted_results}});
  }

  void write_summary(const std::string& finish) {
    Tally tally;
    for (const TestView& test : results_) tally.add(outcome_for_ci(test));
    const std::size_t passed = tally[Outcome::passed] + tally[Outcome::flaky];
    const std::vector<Problem> errors = errors_for_ci(view_);
    xml_.element("ResultSummary", {{"outcome", view_.exit_code() == ExitCode::passed ? "Completed" : "Failed"}}, [&] {
      xml_.element("Counters", {{"total", std::to_string(tally.total())},
                                {"executed", std::to_string(passed + tally.failures())},
                                {"passed", std::to_string(passed)},
                                {"failed", std::to_string(tally.failures())},
                                {"error", "0"},
                                {"timeout", "0"},
                                {"aborted", "0"},
                                {"inconclusive", "0"},
                                {"notExecuted", std::to_string(tally[Outcome::skipped] + tally[Outcome::not_run])}});
      if (errors.empty()) return;
      xml_.element("RunInfos", {}, [&] {
        for (const Problem& error : errors) {
          xml_.element("RunInfo", {{"computerName", error.agent}, {"outcome", "Error"}, {"timestamp", finish}}, [&] {
            xml_.text_element("Text", {}, trim(fmt::format("{}\n{}\n{}", error.source, error.message, error.output)));
          });
        }
      });
    });
  }

  const RunView& view_;
  std::vector<std::reference_wrapper<const TestView>> results_;
  XmlWriter xml_;
  std::string run_key_;
  std::vector<Ids> ids_;
};

}  // namespace

void write_trx(const RunView& view, std::ostream& out) { TrxWriter(view, out).write(); }

}  // namespace muster
