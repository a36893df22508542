#include "runners/googletest/googletest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "files/programs.h"
#include "runners/googletest/json_report.h"

namespace muster {
namespace {

/// Inherited from a shell or an outer test runner, these would drop tests or hide their results.
constexpr std::array interfering_variables{"GTEST_FILTER",
                                           "GTEST_TOTAL_SHARDS",
                                           "GTEST_SHARD_INDEX",
                                           "GTEST_SHARD_STATUS_FILE",
                                           "GTEST_FLAGFILE",
                                           "GTEST_FAIL_FAST",
                                           "GTEST_REPEAT",
                                           "GTEST_OUTPUT",
                                           "TESTBRIDGE_TEST_ONLY",
                                           "TESTBRIDGE_TEST_RUNNER_FAIL_FAST",
                                           "TEST_PREMATURE_EXIT_FILE",
                                           "XML_OUTPUT_FILE"};

/// Muster sets these itself.
constexpr std::array reserved_flags{"--gtest_output", "--gtest_stream_result_to", "--gtest_list_tests",
                                    "--gtest_fail_fast", "--gtest_repeat"};

bool is_disabled(const std::string& name) { return name.starts_with("DISABLED_") || contains(name, "/DISABLED_"); }

/// For programs that write no JSON listing, as before GoogleTest 1.8.1.
std::vector<googletest::ReportedTest> read_printed_listing(const std::string& output) {
  std::vector<googletest::ReportedTest> tests;
  std::string suite;
  for (const std::string& line : split(output, '\n')) {
    const std::string name(trim(std::string_view(line).substr(0, line.find("  #"))));
    if (!line.starts_with("  ")) {
      suite = name.ends_with('.') ? name.substr(0, name.size() - 1) : "";
    } else if (!suite.empty() && !name.empty()) {
      tests.push_back({suite, name});
    }
  }
  return tests;
}

class GoogleTestRunner final : public Runner {
 public:
  explicit GoogleTestRunner(SuiteContext context) : suite_(std::move(context.suite)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    platform::Command command = program(slot);
    for (const char* name : interfering_variables) {
      if (slot.environment.contains(name)) job.note(fmt::format("{} is ignored; Muster chooses what runs", name));
    }
    const fs::path listing = slot.scratch / "listing.json";
    command.arguments.emplace_back("--gtest_list_tests");
    command.arguments.push_back("--gtest_output=json:" + listing.string());
    const platform::Completed done = run_in_job(command, job);
    if (done.timed_out) return {};
    if (!done.status.succeeded()) {
      throw HostFailure(fmt::format("the program {} while listing its tests", describe(done.status)), done.output);
    }
    const bool has_json = fs::exists(listing);
    const auto listed = has_json ? googletest::read_json_report(read_file(listing)) : read_printed_listing(done.output);
    if (!has_json && (listed.empty() || contains(done.output, " bytes omitted ...]"))) {
      job.fail(
          "the program did not list its tests; its main must pass its arguments to InitGoogleTest and call "
          "RUN_ALL_TESTS",
          done.output);
      return {};
    }

    const auto asked = command.environment.find("GTEST_ALSO_RUN_DISABLED_TESTS");
    const bool run_disabled = (asked != command.environment.end() && asked->second != "0") ||
                              std::ranges::count(suite_.arguments, "--gtest_also_run_disabled_tests") > 0;
    Discovery discovery;
    discovery.tests.reserve(listed.size());
    for (const googletest::ReportedTest& found : listed) {
      TestCase& test =
          discovery.tests.emplace_back(TestCase{.name = found.suite + "." + found.name, .group = found.suite});
      if (!run_disabled && (is_disabled(found.suite) || is_disabled(found.name)))
        test.constrain().skip_reason = "disabled";
    }
    return discovery;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override { return googletest_host(program(slot), slot.scratch); }

 private:
  platform::Command program(const Slot& slot) const {
    platform::Command command{{suite_.target}, suite_.directory, slot.environment};
    command.arguments.insert(command.arguments.end(), suite_.arguments.begin(), suite_.arguments.end());
    for (const char* name : interfering_variables) command.environment.erase(name);
    return command;
  }

  Suite suite_;
};

bool recognises(const fs::path& target) {
  // The first is in the help text of a linked-in GoogleTest; the second is what tests call in a shared one.
  return (platform::is_executable(target) || is_compiled_program(target)) &&
         (platform::file_holds(target, "gtest_list_tests") || platform::file_holds(target, "MakeAndRegisterTestInfo"));
}

std::vector<Suite> check_arguments(const Suite& suite, const TargetOptions& /*options*/) {
  for (const std::string& argument : suite.arguments) {
    if (std::ranges::any_of(reserved_flags, [&](const char* flag) { return argument.starts_with(flag); })) {
      throw InputError(argument + " cannot be passed to a GoogleTest program under Muster",
                       "use --report, --fail-fast, --repeat or `muster list`");
    }
  }
  return {suite};
}

}  // namespace

Framework googletest_framework() {
  return {.name = "googletest",
          .recognises = recognises,
          .expand = check_arguments,
          .ship = [](const Suite& suite, Shipment& shipment) { shipment.add_program(suite.target); },
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<GoogleTestRunner>(std::move(context));
          }};
}

}  // namespace muster
