#include "reuse/running/habits.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>
#include "base/disjoint_names.h"
#include "files/glob.h"
#include "model/native_order.h"
#include "runners/ctest/entry.h"
#include "runners/javascript/tool.h"

namespace muster::reuse {
namespace {

using platform::Act;

constexpr std::size_t most_units_in_a_program = 64;
// A .NET host, or a framework with workers of its own, takes most of a second to start.
constexpr std::size_t most_slow_units = 8;
// Tests that are text or data come in thousands of small files, and a process for each would cost more than they do.
constexpr std::size_t most_units_of_data_files = 32;

bool is_compiled_suite(const Suite& suite) {
  return suite.runner == "googletest" || suite.runner == "catch2" || suite.runner == "doctest";
}

bool is_node_suite(const Suite& suite) { return javascript::tool_named(suite.runner) != nullptr; }

bool asks_for_coverage(const Plan& plan, const Suite& suite) {
  const auto is_flag = [](const std::string& argument) {
    return argument.starts_with("--cover") || argument.starts_with("-cover");
  };
  return std::ranges::count(plan.collectors, "coverage", &CollectorSettings::kind) > 0 ||
         suite.options.contains("collector_folder") || std::ranges::any_of(suite.arguments, is_flag);
}

/// Any change to the program runs all its units, so these need not stay the same from one build to the next.
Strings units_of_program(const std::vector<TestCase>& tests) {
  const std::size_t enough = (tests.size() + most_units_in_a_program - 1) / most_units_in_a_program;
  Strings units;
  for (std::size_t index = 0, first = 0; index < tests.size(); ++index) {
    const bool starts_group = tests[index].group.empty() || index == 0 || tests[index].group != tests[index - 1].group;
    if (starts_group && index - first >= enough) first = index;
    units.push_back(std::to_string(first));
  }
  return units;
}

/// Gives each key its unit, in which it stays when others come and go.
void share_out(StringMap& units, std::size_t most) {
  for (auto& [name, unit] : units)
    unit = units.size() <= most ? name : std::to_string(std::stoul(sha256(name).substr(0, 4), nullptr, 16) % most);
}

Strings units_of_groups(const std::vector<TestCase>& tests, std::size_t most) {
  StringMap unit_of_group;
  for (const TestCase& test : tests) unit_of_group[test.group];
  share_out(unit_of_group, most);
  Strings units;
  for (const TestCase& test : tests) units.push_back(unit_of_group[test.group]);
  return units;
}

Strings units_of_pytest(const std::vector<TestCase>& tests) {
  Strings units;
  StringMap unit_of_data_file;
  for (const TestCase& test : tests) {
    if (!units.emplace_back(file_of(test)).ends_with(".py")) unit_of_data_file[units.back()];
  }
  if (unit_of_data_file.size() <= most_units_of_data_files) return units;
  const auto folder_of = [](const std::string& file) { return file.substr(0, file.rfind('/') + 1); };
  StringMap unit_of_folder;
  for (const auto& [file, unit] : unit_of_data_file) unit_of_folder[folder_of(file)];
  // Neighbours tend to reach the same code, so they stay together if that still leaves enough units.
  const bool by_folder = unit_of_folder.size() > most_units_of_data_files;
  StringMap& shared = by_folder ? unit_of_folder : unit_of_data_file;
  share_out(shared, most_units_of_data_files);
  for (std::string& unit : units) {
    if (unit_of_data_file.contains(unit)) unit = shared.at(by_folder ? folder_of(unit) : unit);
  }
  return units;
}

Strings units_of(const Suite& suite, const std::vector<TestCase>& tests, bool is_in_place) {
  // Such tests take a whole machine, and their framework shares them out, so a second unit pays only on a second one.
  if ((suite.runner == "cargo" || is_node_suite(suite)) && !tests.empty() && tests.front().constraints)
    return units_of_groups(tests, is_in_place ? 1 : most_slow_units);
  if (is_compiled_suite(suite) || suite.runner == "cargo") return units_of_program(tests);
  if (language_of(suite) == Language::dotnet) return units_of_groups(tests, most_slow_units);
  return language_of(suite) == Language::python ? units_of_pytest(tests) : Strings();
}

}  // namespace

Language language_of(const Suite& suite) {
  if (suite.runner == "pytest") return Language::python;
  return suite.runner == "dotnet" ? Language::dotnet : Language::none;
}

std::string obstacle_to(const Plan& plan, const Suite& suite) {
  if (plan.repeat > 1 || plan.replay || plan.experiment) return "the run is to repeat them";
  if (!suite.order.empty()) return "they run in a given order";
  if (asks_for_coverage(plan, suite)) return "the run measures coverage";
  const bool is_known = has_reusable_listing(suite) || suite.runner == "ctest" || suite.runner == "go" ||
                        suite.runner == "command" || suite.runner == "junit";
  return is_known ? platform::why_tracing_is_impossible()
                  : fmt::format("the {} runner cannot be observed", suite.runner);
}

bool has_reusable_listing(const Suite& suite) {
  return is_compiled_suite(suite) || language_of(suite) != Language::none || suite.runner == "cargo" ||
         is_node_suite(suite);
}

Strings result_folders(const Suite& suite) {
  if (suite.runner != javascript::playwright.runner) return {};
  return {suite.directory + "/test-results", suite.directory + "/playwright-report"};
}

void announce_observation(const Suite& suite, StringMap& environment) {
  if (!is_node_suite(suite)) return;
  environment[javascript::observed_variable] = "1";
  // npm, which often starts a web server, would ask its registry for a newer version of itself.
  environment.emplace("npm_config_update_notifier", "false");
}

void divide_into_units(const Suite& suite, const PathMap& paths, std::vector<TestCase>& tests) {
  if (suite.isolation == Isolation::test || suite.isolation == Isolation::group) return;
  const Strings units = units_of(suite, tests, paths.in_place());
  DisjointNames ties;
  for (std::size_t index = 0; index < units.size(); ++index) {
    if (!tests[index].together.empty()) ties.join(tests[index].together, "unit " + units[index]);
  }
  std::set<std::string> chains;
  for (std::size_t index = 0; index < units.size(); ++index) {
    if (is_in_chain(tests[index])) chains.insert(ties.root("unit " + units[index]));
  }
  for (std::size_t index = 0; index < units.size(); ++index) {
    TestCase& test = tests[index];
    test.together = ties.root("unit " + units[index]);
    if (chains.contains(test.together) && !is_in_chain(test)) test.together.insert(0, chain_mark);
  }
}

std::string definition_of(const Suite& suite, const TestCase& test) {
  // Those two runners' selectors only find the test again.
  return language_of(suite) == Language::none ? test.selector : "";
}

void note_own_reads(const Suite& suite, const PathMap& paths, bool is_listing, Scope& scope) {
  if (is_compiled_suite(suite)) scope.note(Act::read, suite.target);
  if (language_of(suite) != Language::dotnet) return;
  if (const auto settings = suite.options.find("settings"); settings != suite.options.end())
    scope.note(Act::read, paths.locate(settings->second));
  scope.note(Act::read, suite.target);
  // The runner finds adapters there, and keeps listings by what the files hold.
  const fs::path folder = fs::path(suite.target).parent_path();
  scope.note_names(folder, "*.dll");
  Strings patterns{"*.config", "*config.json", "*.deps.json", "*runner.json"};
  if (is_listing) patterns.emplace_back("*.dll");
  for (const std::string& pattern : patterns) {
    scope.note_names(folder, pattern);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (name_matches(pattern, entry.path().filename().string())) scope.note(Act::read, entry.path());
    }
  }
}

void note_own_reads(const Suite& suite, const PathMap& paths, const TestCase& test, Scope& scope) {
  if (suite.runner != "ctest") return;
  for (const ctest::Entry& entry : ctest::unpack(test.selector)) {
    for (const std::string& file : entry.list("REQUIRED_FILES")) scope.expect_in_directory(paths.rewrite(file));
  }
}

}  // namespace muster::reuse
