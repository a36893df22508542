#include "runners/report_files/report_files.h"

#include <algorithm>
#include <set>

#include "files/glob.h"
#include "formats/plan_file.h"
#include "runners/report_files/command_template.h"
#include "runners/report_files/host.h"
#include "runners/repository/drafts.h"

namespace muster {
namespace {

[[noreturn]] void refuse_pattern(const Suite& suite, const std::string& pattern) {
  throw InputError("no file matches " + pattern, "correct `tests`; its patterns start from " + suite.directory);
}

/// A pattern that starts with "**" is one of several ways to name files. Any other names places that have tests.
void check_places(const Suite& suite, const std::string& whole) {
  const auto matches = [&](const std::string& pattern) {
    return pattern.starts_with("**") || !glob_through_links(resolve_path(suite.directory, pattern)).empty();
  };
  for (const auto& [place, patterns] : patterns_by_place(whole)) {
    if (std::ranges::none_of(patterns, matches)) refuse_pattern(suite, patterns.front());
  }
}

/// What the patterns in `tests` match, from the suite's folder. One that starts with "!" takes its matches away.
std::set<std::string> test_files(const Suite& suite) {
  const auto patterns = suite.options.find("tests");
  if (patterns == suite.options.end()) {
    throw InputError("the runner junit needs `tests`", R"(such as tests = "test/**/*.test.js")");
  }
  std::set<std::string> files;
  for (const std::string& pattern : split(patterns->second, '\n')) {
    const bool excludes = pattern.starts_with('!');
    const auto matches = glob_through_links(resolve_path(suite.directory, pattern.substr(excludes ? 1 : 0)));
    if (!excludes) check_places(suite, pattern);
    for (const fs::path& match : matches) {
      const std::string file = match.lexically_relative(suite.directory).generic_string();
      if (excludes) {
        std::erase_if(files, [&](const std::string& found) { return found == file || found.starts_with(file + "/"); });
      } else if (!contains("/" + file, "/node_modules/") || contains(pattern, "node_modules")) {
        files.insert(file);
      }
    }
  }
  return files;
}

class JUnitRunner final : public Runner {
 public:
  explicit JUnitRunner(Suite suite) : suite_(std::move(suite)) {
    if (suite_.options.contains("command")) suite_.arguments = report_files::command_template(suite_);
  }

  Discovery discover(const Slot& /*slot*/, Job& /*job*/) override {
    Discovery discovery;
    for (const std::string& file : test_files(suite_))
      discovery.tests.push_back({.name = file, .case_separator = " > "});
    discovery.one_at_a_time = !report_files::takes_many_files(suite_);
    return discovery;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    return report_files::open_host(suite_, slot, reports_name_files_);
  }

 private:
  Suite suite_;
  std::atomic<bool> reports_name_files_ = false;
};

std::vector<Suite> expand(const Suite& asked, const TargetOptions& options) {
  Suite suite = asked;
  if (!fs::is_directory(suite.target)) {
    throw InputError("the target of the runner junit is the folder to work in", "name its test files with `tests`");
  }
  if (const auto check = suite.options.find("check_count");
      check != suite.options.end() && check->second != "true" && check->second != "false")
    throw InputError("check_count must be true or false");
  if (fs::weakly_canonical(suite.directory) == options.project) suite.directory = suite.target;
  suite.arguments = report_files::command_template(suite);
  suite.options.erase("command");
  if (!suite.preinstalled && test_files(suite).empty()) {
    refuse_pattern(suite, replace_all(suite.options["tests"], "\n", ", "));
  }
  return {suite};
}

void ship(const Suite& suite, Shipment& shipment) {
  const fs::path folder = suite.directory;
  shipment.add_root(folder);
  if (may_ship_whole(folder, suite.files)) shipment.add_project(folder, [](const fs::path&) { return false; });
  // These are wanted even where git ignores them.
  for (const std::string& file : test_files(suite)) shipment.add_tests(folder / file);
  if (fs::is_directory(folder / "node_modules")) shipment.add_tree(folder / "node_modules");
}

}  // namespace

Framework junit_framework() {
  return {.name = "junit",
          .options = {"tests", "command", "failure_status", "check_count"},
          .expand = expand,
          .ship = ship,
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<JUnitRunner>(std::move(context.suite));
          },
          .draft_suite = draft_plan_entries};
}

}  // namespace muster
