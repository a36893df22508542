#include "runners/report_files/javascript.h"

#include <fmt/core.h>

#include <array>

namespace muster {
namespace {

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

}  // namespace

std::optional<SuiteDraft> draft_javascript_suite(const fs::path& folder, Strings& advice) {
  const fs::path manifest = folder / "package.json";
  const std::string text = fs::is_regular_file(manifest) ? read_file(manifest) : "";
  for (const ScriptFramework& framework : script_frameworks) {
    if (!contains(text, framework.mark)) continue;
    if (!contains(text, framework.package)) {
      advice.push_back(fmt::format("Add its reporter first: npm install --save-dev {}", framework.package));
    }
    return SuiteDraft{std::string(framework.name),
                      fmt::format("# {}. Each file is one test; make `tests` agree with its own settings.\n"
                                  "[[suite]]\nname = \"javascript\"\nrunner = \"junit\"\n{}",
                                  framework.name, framework.keys)};
  }
  return std::nullopt;
}

}  // namespace muster
