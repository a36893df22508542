// Speaks to VSTest's test host as vstest.console does. Leaving the console out saves a process and a second copy of
// every message, and an agent then needs only the runtime, since the host lies in the output folder.

#include <fmt/core.h>

#include <algorithm>
#include "base/error.h"
#include "platform/system.h"
#include "runners/dotnet/protocols/host_session.h"
#include "runners/dotnet/protocols/json_fields.h"

namespace muster::dotnet {
namespace {

constexpr int newest_protocol = 7;

/// Sending each update at once costs the host about 0.2 ms a test. Beyond this many it gathers them for a moment.
constexpr std::size_t most_tests_reported_at_once = 500;

/// How long xunit.v3's adapter may be without a child, before its tests have started and after.
constexpr unsigned seconds_to_start_child = 30;
constexpr unsigned seconds_to_outlive_child = 4;

void read_property(const std::string& key, const Json& value, FoundTest& test) {
  if (key == "TestCase.ManagedType" || key == "NUnit.ClassName" || key == "MSTestDiscoverer.TestClassName") {
    test.type = as_text(value);
  } else if (key == "TestCase.ManagedMethod" || key == "NUnit.MethodName") {
    test.method = as_text(value);
  } else if (key == "NUnit.Explicit" || key == "XunitTestCaseExplicit") {
    test.is_explicit = equal_ignoring_case(as_text(value), "true");
  } else if (key.ends_with(".TestCategory")) {
    for (const Json& category : value) test.properties.push_back({"TestCategory", as_text(category)});
  } else if (key == "WorkItemIds") {
    for (const Json& item : value) test.properties.push_back({"WorkItem", as_text(item)});
  } else if (key == "TestObject.Traits") {
    for (const Json& trait : value) test.properties.push_back({text_field(trait, "Key"), text_field(trait, "Value")});
  }
}

/// NUnit's class may be one that the fixture inherits the test from, and a test's own name may hold dots.
void read_nunit_fixture(FoundTest& test) {
  if (!test.full_name.ends_with("." + test.display_name)) {
    complete_names(test);
    test.fixture = test.type;
    return;
  }
  test.fixture = test.full_name.substr(0, test.full_name.size() - test.display_name.size() - 1);
  test.type = test.fixture.substr(0, test.fixture.find('('));
  test.method_is_guessed = test.method.empty();
  if (test.method.empty()) test.method = test.display_name;
}

FoundTest read_test(const Json& test_case) {
  FoundTest test{.id = text_field(test_case, "Id"),
                 .full_name = text_field(test_case, "FullyQualifiedName"),
                 .display_name = text_field(test_case, "DisplayName"),
                 .selector = test_case.dump(),
                 .adapter = text_field(test_case, "ExecutorUri")};
  for (const Json& property : field(test_case, "Properties")) {
    read_property(text_field(field(property, "Key"), "Id"), field(property, "Value"), test);
  }
  if (contains(lower(test.adapter), "nunit")) {
    read_nunit_fixture(test);
    test.is_explicit |= std::ranges::count(test.properties, "Explicit", &Property::name) > 0;
  }
  complete_names(test);
  return test;
}

Outcome read_outcome(const Json& number) {
  if (number == 1) return Outcome::passed;
  // 0 is "none", which NUnit gives an inconclusive test.
  return number == 0 || number == 3 ? Outcome::skipped : Outcome::failed;
}

Update read_result(const Json& result) {
  const Json& test_case = field(result, "TestCase");
  Update update{.id = text_field(test_case, "Id"),
                .display_name = text_field(result, "DisplayName"),
                .outcome = read_outcome(field(result, "Outcome")),
                .duration_s = parse_time_span(text_field(result, "Duration")).value_or(0),
                .message = join_lines(text_field(result, "ErrorMessage"), text_field(result, "ErrorStackTrace"))};
  update.describe = [&test_case] { return read_test(test_case); };
  if (update.display_name.empty()) update.display_name = text_field(test_case, "DisplayName");
  for (const Json& message : field(result, "Messages")) update.output += text_field(message, "Text");
  read_attachment_sets(field(result, "Attachments"), update.attachments);
  return update;
}

/// MSTest 2 reports a test whose rows it could not list, and then each of the rows.
bool only_sums_up_rows(const Json& result) {
  return std::ranges::any_of(field(result, "Properties"), [](const Json& property) {
    return text_field(field(property, "Key"), "Id") == "InnerResultsCount" &&
           parse_number(text_field(property, "Value")) > 0;
  });
}

/// NUnit's adapter selects by full name alone, so it takes a suite's as well as a test's.
std::string selectors_of(const Selection& selection) {
  std::string joined = join_selectors(selection.tests);
  for (const auto& [name, example] : selection.suites) {
    Json suite = Json::parse(example->selector);
    suite["FullyQualifiedName"] = name;
    joined.append(joined.empty() ? "" : ",").append(suite.dump());
  }
  return joined;
}

void read_progress(const Json& progress, const HostSession::OnUpdate& on_update) {
  for (const Json& result : field(progress, "NewTestResults")) {
    if (!only_sums_up_rows(result)) on_update(read_result(result));
  }
  for (const Json& active : field(progress, "ActiveTests")) {
    on_update({.id = text_field(active, "Id"),
               .display_name = text_field(active, "DisplayName"),
               .describe = [&active] { return read_test(active); }});
  }
}

platform::Command host_command(const Launch& launch, const std::string& port) {
  return launch.command({"--port", port, "--endpoint", "127.0.0.1:" + port, "--role", "client", "--parentprocessid",
                         std::to_string(platform::process_id()), "--telemetryoptedin", "false"});
}

class VsTestSession final : public HostSession {
 public:
  VsTestSession(const Launch& launch, Job& job)
      : HostSession(
            launch.launcher, [&](const std::string& port) { return host_command(launch, port); }, take_length_prefixed,
            job),
        launcher_(launch.launcher),
        module_(launch.module),
        settings_xml_(launch.settings_xml) {}

  std::vector<FoundTest> list() override {
    std::vector<FoundTest> tests;
    const auto add = [&](const Json& found) {
      for (const Json& test_case : found) tests.push_back(read_test(test_case));
    };
    if (!greet("TestDiscovery.Initialize")) return tests;
    send("TestDiscovery.Start", Json{{"AdapterSourceMap", source_map()},
                                     {"FrequencyOfDiscoveredTestsEvent", 250},
                                     {"DiscoveredTestEventTimeout", "00:01:00"},
                                     {"RunSettings", settings_xml_}}
                                    .dump());
    if (const auto end = receive_until("TestDiscovery.Completed", "TestDiscovery.TestFound", add)) {
      add(field(*end, "LastDiscoveredTests"));
      if (field(*end, "IsAborted") == true) remarks().errors.emplace_back("the test host gave up listing the tests");
      remarks().completed = true;
    }
    return tests;
  }

  void run(const Selection& selection, std::size_t tests, const OnUpdate& on_update) override {
    if (!greet("TestExecution.Initialize")) return;
    if (module_.runs_in_child()) connection().depend_on_child(seconds_to_start_child);
    unbuffered_ = tests <= most_tests_reported_at_once;
    const Json context{{"FrequencyOfRunStatsChangeEvent", unbuffered_ ? 1 : 250},
                       {"RunStatsChangeEventTimeout", unbuffered_ ? "00:00:01" : "00:00:00.1"}};
    const std::string selectors = selectors_of(selection);
    const std::string what =
        selectors.empty() ? R"("AdapterSourceMap":)" + source_map().dump() : fmt::format(R"("Tests":[{}])", selectors);
    send(selectors.empty() ? "TestExecution.StartWithSources" : "TestExecution.StartWithTests",
         fmt::format(R"({{{},"RunSettings":{},"TestExecutionContext":{}}})", what, Json(settings_xml_).dump(),
                     context.dump()));
    const auto progress = [&](const Json& change) { read_progress(change, on_update); };
    if (const auto end = receive_until("TestExecution.Completed", "TestExecution.StatsChange", progress)) {
      progress(field(*end, "LastRunTests"));
      read_attachment_sets(field(*end, "RunAttachments"), remarks().attachments);
      const Json& summary = field(*end, "TestRunCompleteArgs");
      if (field(summary, "IsAborted") == true || !field(summary, "Error").is_null()) {
        remarks().errors.push_back("the test host gave up the run: " + text_field(summary, "Error"));
      }
      remarks().completed = true;
    }
  }

  // xUnit and NUnit pass their events through a queue first.
  bool reports_at_once() const override { return unbuffered_ && module_.framework == TestFramework::mstest; }

 private:
  Json source_map() const { return {{"_none_", Json::array({module_.file.string()})}}; }

  void send(std::string_view type, std::string_view payload) {
    const std::string version = version_.empty() ? "" : fmt::format(R"("Version":{},)", version_);
    connection().send(with_length_prefix(
        launcher_.paths_inside(fmt::format(R"({{{}"MessageType":"{}","Payload":{}}})", version, type, payload))));
  }

  bool greet(std::string_view initialise) {
    remarks().greeted = !version_.empty();
    if (remarks().greeted) return true;
    send("ProtocolVersion", std::to_string(newest_protocol));
    const auto agreed = receive_until("ProtocolVersion", {}, {});
    if (!agreed) return false;
    version_ = agreed->dump();
    remarks().greeted = true;
    send(initialise, Json(module_.adapters).dump());
    return true;
  }

  void say_goodbye() override { send("TestSession.Terminate", "null"); }

  /// The payload of the first message of type `last`, or nothing if the host goes first.
  std::optional<Json> receive_until(std::string_view last, std::string_view progress,
                                    const std::function<void(const Json&)>& on_progress) {
    while (const auto bytes = connection().receive()) {
      const Json message = parse_message(*bytes);
      const std::string type = text_field(message, "MessageType");
      const Json& payload = field(message, "Payload");
      if (type == last) return payload;
      if (type == "ProtocolError") throw Error("the test host refused the connection: " + as_text(payload));
      if (type == "TestSession.Message") keep_remark(payload);
      if (type == progress && on_progress) on_progress(payload);
    }
    return std::nullopt;
  }

  void keep_remark(const Json& payload) {
    const std::string text = text_field(payload, "Message");
    const Json& level = field(payload, "MessageLevel");
    const bool is_xunit = module_.framework == TestFramework::xunit;
    if (module_.runs_in_child() && contains(text, "]   Starting: "))
      connection().depend_on_child(seconds_to_outlive_child);
    // xUnit announces each failed test as an error too, and older NUnit adapters only warn of a failed tear-down.
    const bool is_error = level == 2 ? !(is_xunit && text.ends_with("[FAIL]"))
                                     : level == 1 && text.starts_with("TearDown failed for test fixture");
    // An error's details follow it: from xUnit as indented information, from NUnit as warnings.
    const bool is_detail = is_xunit ? level == 0 && contains(text, "]      ") : level == 1;
    in_error_ = is_error || (in_error_ && is_detail);
    if (in_error_) remarks().errors.push_back(text);
    if (level == 1 && !in_error_ && !text.ends_with("[SKIP]")) remarks().warnings.push_back(text);
  }

  const Launcher& launcher_;
  const TestModule& module_;
  std::string settings_xml_;
  std::string version_;
  bool unbuffered_ = false;
  bool in_error_ = false;
};

}  // namespace

std::unique_ptr<HostSession> open_vstest(const Launch& launch, Job& job) {
  return std::make_unique<VsTestSession>(launch, job);
}

}  // namespace muster::dotnet
