#include "cli/init.h"

#include <fmt/core.h>

#include <array>

#include "cli/folders.h"
#include "cli/output.h"
#include "runners/ctest/build_folder.h"

namespace muster::cli {
namespace {

constexpr const char* plan_file = "muster.toml";

constexpr std::string_view opening =
    R"(# What `muster run` runs. Paths start from this file's folder, and the command line overrides what is here.

[run]
# timeout = "10m"                     # for each test
# retries = 1                         # a test that passes on a retry is reported as flaky
# isolate = "test"                    # or "class" or "source": which tests may share a process
)";

constexpr std::string_view suite_options = R"(# args = []                           # for the framework
# env = { LOG_LEVEL = "debug" }
# files = ["testdata/**"]             # shipped to agents as well
# require = ["os=linux"]              # what an agent must have
)";

constexpr std::string_view no_suite = R"(
# A test program, assembly, project or folder:
# [[suite]]
# target = "build/unit_tests"

# Any framework that takes files and writes JUnit XML or TRX:
# [[suite]]
# runner = "junit"
# tests = "test/**/*.test.js"
# command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}", "{files}"]
)";

constexpr std::string_view closing = R"(
# Tests that must not run at the same time as each other:
# [[rule]]
# filter = "TestCategory=Database"
# lock = "database"

# Any command is a test:
# [[test]]
# name = "smoke"
# command = ["./smoke.sh", "--quick"]
)";

struct ScriptFramework {
  std::string_view name;
  std::string_view mark;     ///< In package.json.
  std::string_view package;  ///< One more that it needs to write JUnit XML, if any.
  std::string_view keys;
};

constexpr std::array script_frameworks{
    ScriptFramework{"Vitest", "\"vitest\"", "", R"(tests = "**/*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
command = ["node_modules/.bin/vitest", "run", "--no-file-parallelism", "--reporter=default", "--reporter=junit",
           "--outputFile.junit={report}", "{files}"]
)"},
    ScriptFramework{"Jest", "\"jest\"", "jest-junit",
                    R"(tests = ["**/*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx}", "**/__tests__/**/*.{js,jsx,ts,tsx}"]
command = ["node_modules/.bin/jest", "--runInBand", "--reporters=default", "--reporters=jest-junit",
           "--runTestsByPath", "{files}"]
env = { JEST_JUNIT_OUTPUT_FILE = "{report}", JEST_JUNIT_ADD_FILE_ATTRIBUTE = "true" }
)"},
    ScriptFramework{
        "Node's test runner", "--test", "",
        R"(tests = ["**/*{.,-,_}test.{js,mjs,cjs}", "**/test{,-*}.{js,mjs,cjs}", "**/test/**/*.{js,mjs,cjs}"]
command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}", "{files}"]
)"}};

std::string toml_string(const std::string& text) {
  return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

class Draft {
 public:
  explicit Draft(fs::path folder) : folder_(std::move(folder)) {
    const FolderContents contents = look_into(folder_);
    for (const std::string& line : contents.left_out)
      advice.push_back("Check that the plan has all your tests: " + line);
    for (const FoundTests& tests : contents.found) add(tests);
    add_scripts();
  }

  std::string suites;
  Strings found;
  Strings advice;

 private:
  void add(const FoundTests& tests) {
    fs::path target = tests.target;
    if (tests.framework->name == "ctest") {
      const std::vector<fs::path> builds = ctest::test_folders_of(target);
      if (builds.empty()) advice.emplace_back("Configure the project with its tests first, as with `cmake -B build`");
      if (builds.size() > 1) {
        target = builds.front();
        advice.emplace_back("The project has several build folders; change `target` to test another");
      }
    }
    const std::string path = target.lexically_relative(folder_).generic_string();
    suites += fmt::format("\n[[suite]]\ntarget = {}\nrunner = \"{}\"\n{}", toml_string(path), tests.framework->name,
                          suites.empty() ? suite_options : "");
    found.push_back(path == "." ? tests.framework->name : fmt::format("{} ({})", path, tests.framework->name));
  }

  void add_scripts() {
    const fs::path manifest = folder_ / "package.json";
    const std::string text = fs::is_regular_file(manifest) ? read_file(manifest) : "";
    for (const ScriptFramework& framework : script_frameworks) {
      if (!contains(text, framework.mark)) continue;
      suites +=
          fmt::format("\n# {}. Each file is one test; make `tests` agree with its own settings.\n", framework.name);
      suites += fmt::format("[[suite]]\nname = \"javascript\"\nrunner = \"junit\"\n{}", framework.keys);
      found.emplace_back(framework.name);
      if (!contains(text, framework.package)) {
        advice.push_back(fmt::format("Add its reporter first: npm install --save-dev {}", framework.package));
      }
      return;
    }
  }

  fs::path folder_;
};

}  // namespace

ExitCode write_plan_file() {
  if (platform::stamp_of(plan_file)) {
    throw InputError(fmt::format("there is a {} here already", plan_file), "edit it, or remove it to start afresh");
  }
  const Draft draft(fs::current_path());
  write_file(plan_file, fmt::format("{}{}{}", opening, draft.found.empty() ? no_suite : draft.suites, closing));
  print_line(draft.found.empty()
                 ? fmt::format("Wrote {}, but found no tests here. Fill in one of its examples.", plan_file)
                 : fmt::format("Wrote {} for {}. `muster run` runs it.", plan_file, join(draft.found, ", ")));
  for (const std::string& line : draft.advice) print_line(line + ".");
  return ExitCode::passed;
}

}  // namespace muster::cli
