#include "runners/googletest/googletest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "files/glob.h"
#include "files/shipping/programs.h"
#include "runners/googletest/json_report.h"
#include "runners/googletest/transcript.h"
#include "runners/lookalikes.h"
#include "runners/separate_artifacts.h"

namespace muster {
namespace {

/// Muster sets these itself.
constexpr std::array reserved_flags{"--gtest_output", "--gtest_stream_result_to", "--gtest_list_tests",
                                    "--gtest_fail_fast", "--gtest_repeat"};

bool is_disabled(const std::string& name) { return name.starts_with("DISABLED_") || contains(name, "/DISABLED_"); }

/// As GoogleTest reads it: the last flag wins over the others and over the variable.
bool runs_disabled_tests(const platform::Command& command) {
  const auto variable = command.environment.find("GTEST_ALSO_RUN_DISABLED_TESTS");
  bool runs = variable != command.environment.end() && variable->second != "0";
  for (const std::string& argument : command.arguments) {
    const std::size_t equals = argument.find('=');
    if (argument.substr(0, equals) != "--gtest_also_run_disabled_tests") continue;
    runs = equals == std::string::npos || argument.find_first_of("0fF", equals) != equals + 1;
  }
  return runs;
}

/// A name with a character that the filter cannot spell is asked for with a wildcard.
Lookalikes lookalikes_by_filter(const std::vector<TestCase>& tests) {
  Lookalikes lookalikes;
  for (std::size_t asked = 0; asked < tests.size(); ++asked) {
    const std::string pattern = googletest::filter_pattern(tests[asked].name);
    if (!contains(pattern, "?")) continue;
    for (std::size_t other = 0; other < tests.size(); ++other) {
      const std::string& name = tests[other].name;
      if (name.size() == pattern.size() && name_matches(pattern, name)) lookalikes.emplace_back(asked, other);
    }
  }
  return lookalikes;
}

class GoogleTestRunner final : public Runner {
 public:
  explicit GoogleTestRunner(SuiteContext context) : suite_(std::move(context.suite)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    platform::Command command = program(slot);
    if (const auto repeat = slot.environment.find("GTEST_REPEAT");
        repeat != slot.environment.end() && !repeat->second.empty() && repeat->second != "1") {
      job.fail("GTEST_REPEAT is set, which Muster cannot honour; unset it, and use --repeat", {});
      return {};
    }
    if (const auto file = slot.environment.find("GTEST_FLAGFILE");
        file != slot.environment.end() && !file->second.empty()) {
      job.fail("GTEST_FLAGFILE is set, which Muster cannot honour; unset it, and pass its flags after --", {});
      return {};
    }
    for (const char* name : googletest_interfering_variables) {
      // A filter that the suite itself sets is meant for it, and does its work in the listing.
      if (std::string_view(name) == "GTEST_FILTER" && suite_.environment.contains(name)) continue;
      if (command.environment.erase(name) > 0) job.note(fmt::format("{} is ignored; Muster chooses what runs", name));
    }
    std::optional<std::vector<TestCase>> tests = list(command, slot, job);
    if (!tests || !tests->empty()) return {std::move(tests).value_or(std::vector<TestCase>())};
    command.arguments.emplace_back("--gtest_filter=*");
    tests = list(command, slot, job);
    return {.filtered = tests && !tests->empty()};
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    return SeparateArtifactsHost::around(googletest_host(program(slot), slot), suite_, slot);
  }

 private:
  /// Nothing if the job has been failed or stopped.
  static std::optional<std::vector<TestCase>> list(platform::Command command, const Slot& slot, Job& job) {
    const fs::path listing = slot.scratch / "listing.json";
    fs::remove(listing);
    command.arguments.emplace_back("--gtest_list_tests");
    command.arguments.push_back("--gtest_output=json:" + listing.string());
    const platform::Completed done = run_in_job(slot.launcher, command, job);
    if (done.timed_out) return {};
    if (!done.status.succeeded()) {
      throw HostFailure(fmt::format("the program {} while listing its tests", describe(done.status)), done.output);
    }
    if (!fs::exists(listing)) {
      job.fail(
          "the program did not list its tests; it needs GoogleTest 1.8.1 or later, and its main must pass its "
          "arguments to InitGoogleTest, leave the output flag alone and call RUN_ALL_TESTS",
          done.output);
      return {};
    }

    const auto listed = googletest::read_json_report(read_file(listing));
    const bool run_disabled = runs_disabled_tests(command);
    std::vector<TestCase> tests;
    tests.reserve(listed.size());
    for (const googletest::ReportedTest& found : listed) {
      TestCase& test = tests.emplace_back(TestCase{.name = found.suite + "." + found.name, .group = found.suite});
      if (!run_disabled && (is_disabled(found.suite) || is_disabled(found.name)))
        test.constrain().skip_reason = "disabled";
    }
    keep_together(tests, lookalikes_by_filter(tests));
    return tests;
  }

  platform::Command program(const Slot& slot) const {
    platform::Command command{{suite_.target}, suite_.directory, slot.environment};
    command.arguments.insert(command.arguments.end(), suite_.arguments.begin(), suite_.arguments.end());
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
