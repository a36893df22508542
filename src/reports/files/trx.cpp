#include <fmt/core.h>

#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <charconv>
#include <cmath>
#include <map>

#include "formats/xml_writer.h"
#include "model/traits.h"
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

bool is_integer(const std::string& text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

/// Azure Pipelines keeps a test's history under these.
struct Identity {
  std::string title;
  std::string storage;
  std::string class_name;
  std::string method;
};

/// A .NET test has the names that VSTest gives it, so that its history goes on from that of `dotnet test`.
Identity identify(const RunView& view, const TestView& test) {
  const std::string& source = view.sources[test.source].name;
  const std::vector<Property>& traits = test.listed.traits;
  const std::string storage = trait_named(traits, storage_trait);
  if (storage.empty())
    return {view.title(test), source, test.listed.group.empty() ? source : test.listed.group, test.listed.name};

  const std::string& listed = test.parent.empty() ? test.listed.name : test.parent;
  const std::string full_name = trait_named(traits, "FullyQualifiedName", listed);
  const std::string shown = trait_named(traits, "DisplayName", listed);
  // The shown name may hold dots of its own.
  const std::size_t last = full_name.size() - (full_name != shown && full_name.ends_with(shown) ? shown.size() + 1 : 0);
  const std::size_t dot = full_name.rfind('.', last);
  const std::string title = view.title(test);
  return {shown + title.substr(std::min(listed.size(), title.size())), lower(storage),
          dot == std::string::npos ? source : full_name.substr(0, dot), full_name.substr(dot + 1)};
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
                  {"testName", identify(view_, test).title},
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
                   write_files(view_.artifacts_of(test));
                 });
  }

  void write_files(const Strings& paths) {
    if (paths.empty()) return;
    xml_.element("ResultFiles", {}, [&] {
      for (const std::string& path : paths) xml_.element("ResultFile", {{"path", path}});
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
    const Identity identity = identify(view_, test);
    const std::vector<Property>& traits = test.listed.traits;
    xml_.element("UnitTest", {{"name", identity.title}, {"storage", identity.storage}, {"id", ids.test}}, [&] {
      if (const std::string priority = trait_named(traits, "Priority"); is_integer(priority))
        xml_.attribute("priority", priority);
      write_traits(traits, "Owner", "Owners",
                   [&](const std::string& name) { xml_.element("Owner", {{"name", name}}); });
      write_traits(traits, "TestCategory", "TestCategory",
                   [&](const std::string& name) { xml_.element("TestCategoryItem", {{"TestCategory", name}}); });
      xml_.element("Execution", {{"id", ids.execution}});
      // As VSTest spells it, which is not as the schema does.
      write_traits(traits, "WorkItem", "Workitems",
                   [&](const std::string& number) { xml_.text_element("Workitem", {}, number); });
      xml_.element("TestMethod", {{"codeBase", view_.sources[test.source].name},
                                  {"adapterTypeName", "executor://muster"},
                                  {"className", identity.class_name},
                                  {"name", identity.method}});
    });
  }

  void write_traits(const std::vector<Property>& traits, std::string_view name, const char* list,
                    const std::function<void(const std::string&)>& write_one) {
    if (std::ranges::count(traits, name, &Property::name) == 0) return;
    xml_.element(list, {}, [&] {
      for (const Property& trait : traits) {
        if (trait.name == name) write_one(trait.value);
      }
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
      if (!errors.empty()) write_errors(errors, finish);
      write_files(view_.run_artifacts);
    });
  }

  void write_errors(const std::vector<Problem>& errors, const std::string& finish) {
    xml_.element("RunInfos", {}, [&] {
      for (const Problem& error : errors) {
        xml_.element("RunInfo", {{"computerName", error.agent}, {"outcome", "Error"}, {"timestamp", finish}}, [&] {
          xml_.text_element("Text", {}, trim(fmt::format("{}\n{}\n{}", error.source, error.message, error.output)));
        });
      }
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
