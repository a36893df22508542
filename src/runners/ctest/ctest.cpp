#include "runners/ctest/ctest.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "files/shipping/programs.h"

#include "platform/system.h"
#include "runners/ctest/arrangement.h"
#include "runners/ctest/host.h"
#include "runners/ctest/listing.h"
#include "runners/ctest/project/build_folder.h"
#include "runners/ctest/project/cost_data.h"
#include "runners/ctest/project/presets.h"

#include "runners/follow.h"

namespace muster {
namespace {

using ctest::Entry;

// What `expand` leaves in a suite's options, in place of its tests.
constexpr const char* merged_option = "merged entries";
constexpr const char* filtered_option = "emptied by a filter";
constexpr const char* failure_option = "listing failure";
constexpr const char* failure_output_option = "listing output";

Suite without_filters(Suite suite) {
  const std::optional<std::string> configuration = ctest::option_value(suite.arguments, {"-C", "--build-config"});
  suite.arguments = configuration ? Strings{"-C", *configuration} : Strings();
  return suite;
}

class CTestRunner final : public Runner {
 public:
  explicit CTestRunner(SuiteContext context) : context_(std::move(context)) {
    const StringMap& options = context_.suite.options;
    if (options.contains(merged_option)) merged_ = ctest::unpack(options.at(merged_option));
  }

  Discovery discover(const Slot& slot, Job& job) override {
    const Suite& suite = context_.suite;
    if (!merged_.empty()) return {ctest::merged_tests(merged_)};
    if (suite.options.contains(filtered_option)) return {.filtered = true};
    if (suite.options.contains(failure_option)) {
      job.fail(suite.options.at(failure_option), suite.options.at(failure_output_option));
      return {};
    }
    // A preinstalled build folder, which the client does not have.
    ctest::check_options(suite.arguments);
    const auto list = [&](const Suite& part) {
      const platform::Completed listing =
          run_keeping_output(slot.launcher, ctest::listing_command(slot.launcher, part, slot.environment), job);
      return listing.timed_out ? std::vector<Entry>() : ctest::entries_from(listing, part);
    };
    const std::vector<Entry> entries = list(suite);
    return {.tests = ctest::arrange(entries),
            .one_at_a_time = true,
            .filtered = entries.empty() && !list(without_filters(suite)).empty()};
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    return merged_.empty() ? ctest::open_entry_host(context_, slot, advice_, leftovers_)
                           : ctest::open_merged_host(merged_.front(), context_, slot);
  }

  void close(Job& job) override {
    leftovers_.kill();
    if (context_.suite.isolation == Isolation::native) advice_.give(job);
  }

 private:
  SuiteContext context_;
  std::vector<Entry> merged_;
  ctest::MergeAdvice advice_;
  ctest::Leftovers leftovers_;
};

/// With Visual Studio, Xcode or Ninja Multi-Config, CTest knows no test's command without "-C".
std::optional<std::string> choose_configuration(Suite& suite, const TargetOptions& options) {
  if (auto given = ctest::option_value(suite.arguments, {"-C", "--build-config"})) return given;
  const std::string types = ctest::cached(suite.target, "CMAKE_CONFIGURATION_TYPES").value_or("");
  if (types.empty() || ctest::cached(suite.target, "CMAKE_GENERATOR") == "Ninja" ||
      contains(ctest::cached(suite.target, "CMAKE_GENERATOR").value_or(""), "Makefiles")) {
    return std::nullopt;
  }
  std::string chosen = platform::variable("CMAKE_CONFIG_TYPE").value_or(split(types, ';').front());
  if (options.tell) options.tell(fmt::format("Testing the {} configuration (`-- -C NAME` chooses another)", chosen));
  suite.arguments.insert(suite.arguments.end(), {"-C", chosen});
  return chosen;
}

std::optional<std::string> take_preset(Strings& arguments) {
  std::optional<std::string> name;
  for (auto word = arguments.begin(); word != arguments.end();) {
    if (word->starts_with("--preset=")) {
      name = word->substr(word->find('=') + 1);
      word = arguments.erase(word);
    } else if (*word == "--preset" && word + 1 != arguments.end()) {
      name = word[1];
      word = arguments.erase(word, word + 2);
    } else {
      ++word;
    }
  }
  return name;
}

/// CTest would run this hook after its listing, and so before any test.
void check_hooks(const fs::path& folder) {
  for (const char* name : {"CTestCustom.cmake", "CTestCustom.ctest"}) {
    const fs::path script = folder / name;
    if (!ctest::script_variable(script, "CTEST_CUSTOM_POST_TEST")) continue;
    throw InputError(
        script.string() + " has commands to run after the tests, which Muster cannot honour",
        "make the hooks FIXTURES_SETUP and FIXTURES_CLEANUP tests, or `setup` and `cleanup` in muster.toml");
  }
}

std::vector<Suite> suites_of(const Suite& suite, std::vector<Entry> entries) {
  std::vector<Suite> suites;
  if (suite.isolation == Isolation::source) {
    for (const std::vector<Entry>& group : ctest::take_mergeable(entries)) {
      std::string& packed = suites.emplace_back(suite).options[merged_option];
      for (const Entry& entry : group) packed += ctest::pack(entry);
    }
  }
  if (entries.empty()) return suites;
  suites.emplace_back(suite).tests = ctest::arrange(entries);
  ctest::recall_costs(suite.target, suites.back().tests);
  return suites;
}

std::vector<Suite> expand(const Suite& asked, const TargetOptions& options) {
  Suite suite = asked;
  const std::optional<std::string> preset = take_preset(suite.arguments);
  ctest::check_options(suite.arguments);
  if (preset) {
    ctest::apply_test_preset(suite, ctest::cached(asked.target, "CMAKE_HOME_DIRECTORY").value_or(asked.target),
                             *preset);
    if (!ctest::cached(suite.target, "CMAKE_HOME_DIRECTORY")) {
      throw InputError(fmt::format("the preset {} has no build in {}", *preset, suite.target),
                       "configure it with `cmake --preset`");
    }
  }
  suite.target = ctest::test_folder_for(suite.target).string();
  const std::optional<std::string> configuration = choose_configuration(suite, options);
  // A build folder is taken as it is, as by ctest. Whoever names the sources means to test those.
  if (options.build && fs::exists(fs::path(asked.target) / "CMakeLists.txt")) {
    ctest::build(suite.target, configuration, options);
  }
  check_hooks(suite.target);
  try {
    std::vector<Entry> entries = ctest::list_entries(suite);
    if (!entries.empty()) return suites_of(suite, std::move(entries));
    if (ctest::list_entries(without_filters(suite)).empty()) {
      throw Error("CTest finds no tests in " + suite.target, "configure it with the project's tests turned on",
                  ExitCode::no_tests);
    }
    suite.options = {{filtered_option, "true"}};
    return {suite};
  } catch (const HostFailure& failure) {
    // As any other failure of discovery, it belongs in the run's report.
    suite.options = {{failure_option, failure.what()}, {failure_output_option, failure.output()}};
    return {suite};
  }
}

void ship(const Suite& suite, Shipment& shipment) {
  std::string packed = suite.options.contains(merged_option) ? suite.options.at(merged_option) : "";
  for (const TestCase& test : suite.tests) packed += test.selector;
  const std::vector<Entry> entries = ctest::unpack(packed);
  const auto builds = [](const Entry& entry) { return entry.has(ctest::build_tools_property); };
  ctest::ship_trees(suite.target, suite.files, std::ranges::any_of(entries, builds), shipment);
  // A program may be any word of a command, as in `cmake -E env` or `-DPROGRAM=`. Its libraries must come along.
  std::set<std::string> words;
  for (const Entry& entry : entries) {
    for (const std::string& word : entry.command)
      words.insert(word.substr(word.starts_with('-') ? word.find('=') + 1 : 0));
  }
  for (const std::string& word : words) {
    if (shipment.entries().contains(fs::path(word).make_preferred().string()) && is_compiled_program(word))
      shipment.add_program(word);
  }
}

}  // namespace

Framework ctest_framework() {
  return {.name = "ctest",
          .recognises = ctest::recognises,
          .expand = expand,
          .ship = ship,
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<CTestRunner>(std::move(context));
          }};
}

}  // namespace muster
