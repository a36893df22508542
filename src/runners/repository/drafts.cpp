#include "runners/repository/drafts.h"

#include <fmt/core.h>

#include <algorithm>

#include "files/glob.h"
#include "formats/plan_file.h"
#include "runners/javascript/package/package.h"
#include "runners/javascript/package/test_script.h"
#include "runners/repository/subfolders.h"

namespace muster {
namespace {

constexpr const char* node_keys =
    R"(tests = ["**/*{.,-,_}test.{js,mjs,cjs}", "**/test{,-*}.{js,mjs,cjs}", "**/test/**/*.{js,mjs,cjs}"]
command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}", "{files}"]
)";

constexpr const char* old_jest_keys =
    R"(tests = ["**/*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx}", "**/__tests__/**/*.{js,jsx,ts,tsx}"]
command = ["node_modules/.bin/jest", "--runInBand", "--reporters=default", "--reporters=jest-junit",
           "--runTestsByPath", "{files}"]
env = { JEST_JUNIT_OUTPUT_FILE = "{report}", JEST_JUNIT_ADD_FILE_ATTRIBUTE = "true" }
)";

constexpr const char* old_vitest_keys = R"(tests = "**/*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
command = ["node_modules/.bin/vitest", "run", "--no-file-parallelism", "--reporter=default", "--reporter=junit",
           "--outputFile.junit={report}", "{files}"]
)";

constexpr std::string_view rspec_keys = R"(tests = "spec/**/*_spec.rb"
command = [{}"rspec", "--format", "progress", "--format", "RspecJunitFormatter", "--out", "{{report}}", "{{files}}"]
)";

// Two commands of these tools cannot share a build folder, so one runs every test, and its reports are gathered.
constexpr std::string_view build_tool_keys = R"(tests = "{0}"
failure_status = 0
command = '''
run_all() {{
  {1}
}}
: {{file}}; mkdir {{report}}; find . -path '{2}' -delete
run_all; status=$?
find . -path '{2}' | tar -cf - -T - | tar -xf - -C {{report}}
exit $status'''
)";

// They are told to exit with 0 for failed tests, so that these cannot hide a module that does not compile.
// Surefire before 3.0 then overlooks a JVM that died, as well.
constexpr std::string_view maven_command =
    "{} --batch-mode -Dmaven.test.failure.ignore=true test >{{report}}.log 2>&1; status=$?; cat {{report}}.log\n"
    "  grep -E 'forked VM terminated|in the fork|starting fork' {{report}}.log && return 1\n"
    "  return $status";
constexpr std::string_view gradle_command =
    "echo 'allprojects {{ tasks.withType(Test) {{ ignoreFailures = true }} }}' >{{report}}.gradle\n"
    "  {} --no-daemon --init-script {{report}}.gradle test";

bool holds(const fs::path& folder, const std::string& name) {
  std::error_code unreadable;
  return fs::exists(folder / name, unreadable);
}

bool has_match(const fs::path& folder, const std::string& pattern) {
  return !glob(resolve_path(folder, pattern)).empty();
}

bool has_jvm_tests(const fs::path& folder) { return has_match(folder, "{,*/,*/*/,*/*/*/}src/{test,*Test}"); }

std::string quoted_for_toml(const std::string& text) {
  return '"' + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + '"';
}

std::optional<PlanEntry> script_entry(const fs::path& folder) {
  const javascript::TestScript script{javascript::PackageFile(folder)};
  if (script.others.empty()) return std::nullopt;
  if (script.others == Strings{"node --test"}) return PlanEntry{"Node's test runner", folder, node_keys};
  // The rest of the script has suites of its own.
  const std::string rest = "npm exec --offline --call " + shell_quote(join(script.others, " && "));
  return PlanEntry{.title = "npm test", .folder = folder, .command = script.invocations.empty() ? "npm test" : rest};
}

std::optional<PlanEntry> old_version_entry(const javascript::Tool& tool, const fs::path& folder) {
  if (!javascript::uses_old_version(tool, folder)) return std::nullopt;
  PlanEntry entry{fmt::format("{} before {}.{}", tool.title, tool.oldest_major, tool.oldest_minor), folder};
  if (!tool.lists_files) {
    entry.command = "npm exec --offline --call 'playwright test'";
    return entry;
  }
  const bool is_jest = &tool == &javascript::jest;
  entry.keys = is_jest ? old_jest_keys : old_vitest_keys;
  entry.advice = fmt::format("Make `tests` agree with the settings of {}{}", tool.title,
                             is_jest ? ", and install the package jest-junit" : "");
  entry.includes_subfolders = true;
  return entry;
}

std::optional<PlanEntry> jvm_entry(const fs::path& folder) {
  for (const std::string file :
       {"pom.xml", "settings.gradle.kts", "settings.gradle", "build.gradle.kts", "build.gradle"}) {
    if (!holds(folder, file) || !has_jvm_tests(folder)) continue;
    const bool is_maven = file == "pom.xml";
    const std::string wrapper = is_maven ? "mvnw" : "gradlew";
    const std::string installed = is_maven ? "mvn" : "gradle";
    const std::string program = holds(folder, wrapper) ? "./" + wrapper : installed;
    const std::string command = fmt::format(fmt::runtime(is_maven ? maven_command : gradle_command), program);
    const char* reports = is_maven ? "*/surefire-reports/TEST-*.xml" : "*/build/test-results/*/TEST-*.xml";
    return PlanEntry{.title = is_maven ? "Maven" : "Gradle",
                     .folder = folder,
                     .keys = fmt::format(build_tool_keys, file, command, reports),
                     .includes_subfolders = true};
  }
  return std::nullopt;
}

std::optional<PlanEntry> rspec_entry(const fs::path& folder) {
  const bool has_bundle = holds(folder, "Gemfile");
  if (!holds(folder, "spec") || !(has_bundle || holds(folder, ".rspec") || holds(folder, "spec/spec_helper.rb")) ||
      !has_match(folder, "spec/**/*_spec.rb"))
    return std::nullopt;
  return PlanEntry{.title = "RSpec",
                   .folder = folder,
                   .keys = fmt::format(rspec_keys, has_bundle ? R"("bundle", "exec", )" : ""),
                   .advice = "RSpec needs the gem rspec_junit_formatter"};
}

}  // namespace

void add_plan_entries(const fs::path& folder, std::vector<PlanEntry>& entries) {
  std::vector candidates{script_entry(folder), jvm_entry(folder), rspec_entry(folder)};
  for (const javascript::Tool* tool : javascript::tools) candidates.push_back(old_version_entry(*tool, folder));
  for (const std::optional<PlanEntry>& entry : candidates) {
    if (!entry) continue;
    const auto includes_it = [&title = entry->title, &folder](const PlanEntry& outer) {
      return outer.includes_subfolders && outer.title == title && is_within(folder, outer.folder);
    };
    if (std::ranges::none_of(entries, includes_it)) entries.push_back(*entry);
  }
}

std::optional<SuiteDraft> draft_plan_entries(const fs::path& top, Strings& advice) {
  std::vector<PlanEntry> entries;
  visit_project_folders(top, [&](const fs::path& folder) {
    add_plan_entries(folder, entries);
    return !entries.empty();
  });
  if (entries.empty()) return std::nullopt;
  Strings titles;
  Strings tables;
  for (const PlanEntry& entry : entries) {
    const std::string path = entry.folder.lexically_relative(top).generic_string();
    titles.push_back(path == "." ? entry.title : fmt::format("{} ({})", entry.title, path));
    if (!entry.advice.empty()) advice.push_back(entry.advice);
    const std::string name = quoted_for_toml(titles.back());
    tables.push_back(entry.command.empty() ? fmt::format("[[suite]]\nname = {}\ntarget = {}\nrunner = \"junit\"\n{}",
                                                         name, quoted_for_toml(path), entry.keys)
                                           : fmt::format("[[test]]\nname = {}\ndirectory = {}\ncommand = {}\n", name,
                                                         quoted_for_toml(path), quoted_for_toml(entry.command)));
  }
  return SuiteDraft{join(titles, ", "), join(tables, "\n")};
}

}  // namespace muster
