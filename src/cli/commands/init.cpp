#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "reports/console.h"
#include "runners/folders.h"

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
    for (const Framework& framework : frameworks()) add_drafted(framework);
  }

  std::string suites;
  Strings found;
  Strings advice;

 private:
  void add(const FoundTests& tests) {
    const auto choose = tests.framework->target_for_plan;
    const fs::path target = choose != nullptr ? choose(tests.target, advice) : tests.target;
    const std::string path = target.lexically_relative(folder_).generic_string();
    suites += fmt::format("\n[[suite]]\ntarget = {}\nrunner = \"{}\"\n{}", toml_string(path), tests.framework->name,
                          suites.empty() ? suite_options : "");
    found.push_back(path == "." ? tests.framework->name : fmt::format("{} ({})", path, tests.framework->name));
  }

  void add_drafted(const Framework& framework) {
    const auto draft = framework.draft_suite != nullptr ? framework.draft_suite(folder_, advice) : std::nullopt;
    if (!draft) return;
    suites += "\n" + draft->toml;
    found.push_back(draft->title);
  }

  fs::path folder_;
};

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

}  // namespace

void add_init_command(Command& muster) {
  muster.add_command("init", "Write a commented muster.toml for this project").action = write_plan_file;
}

}  // namespace muster::cli
