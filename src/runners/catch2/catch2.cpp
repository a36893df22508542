#include "runners/catch2/catch2.h"

#include <algorithm>
#include <array>
#include <limits>

#include "files/shipping/programs.h"
#include "runners/catch2/listing.h"
#include "runners/xml_stream/program_runner.h"

namespace muster {
namespace {

/// The options after which a word is a test spec and not their value.
constexpr std::array<std::string_view, 14> flags_without_values{"-s",
                                                                "--success",
                                                                "-b",
                                                                "--break",
                                                                "-e",
                                                                "--nothrow",
                                                                "-i",
                                                                "--invisibles",
                                                                "-#",
                                                                "--filenames-as-tags",
                                                                "--skip-benchmarks",
                                                                "--benchmark-no-analysis",
                                                                "--allow-running-no-tests",
                                                                "--"};

/// The user's test specs have done their work in the listing. Here they would widen or narrow the batch.
Strings without_specs(const Strings& command) {
  Strings kept{command.front()};
  for (std::size_t at = 1; at < command.size(); ++at) {
    const std::string& before = command[at - 1];
    const bool is_value =
        before.starts_with('-') && !contains(before, "=") && std::ranges::count(flags_without_values, before) == 0;
    if (is_value || command[at].starts_with('-')) kept.push_back(command[at]);
  }
  return kept;
}

bool is_loose_at_start(std::string_view name) { return name.starts_with('*') || name.starts_with("exclude:"); }

/// No escape stops a star at either end from being a wildcard, or "exclude:" from negating. A further star in front
/// or behind makes them plain text.
std::string spec_for(const std::string& name) {
  std::string spec = is_loose_at_start(name) ? "\"*" : "\"";
  for (const char c : name) {
    if (contains("\\,[]\"~", {&c, 1})) spec += '\\';
    spec += c;
  }
  return spec + (name.ends_with('*') ? "*\"" : "\"");
}

bool selects(std::string_view name, std::string_view other) {
  if (!is_loose_at_start(name)) return other.starts_with(name);
  return name.ends_with('*') ? contains(other, name) : other.ends_with(name);
}

void prepare(platform::Command& command, const Strings& names, const fs::path& report) {
  std::string specs;
  for (const std::string& name : names) specs += spec_for(name) + '\n';
  const fs::path file = report.parent_path() / "names";
  fs::remove(file);
  write_file(file, specs);
  command.arguments = without_specs(command.arguments);
  catch2::steady(command);
  command.arguments.insert(command.arguments.end(),
                           {"-f", file.string(), "-r", "xml", "-d", "yes", "-o", report.string()});
}

bool recognises(const fs::path& target) {
  // The first is in the help text of a linked-in Catch2; the second is what tests call in a shared one.
  return is_compiled_program(target) &&
         (platform::file_holds(target, "--libidentify") || platform::file_holds(target, "_ZN5Catch7AutoReg"));
}

std::vector<Suite> check_arguments(const Suite& suite, const TargetOptions& /*options*/) {
  xml_stream::refuse_options(suite,
                             {"-r",
                              "--reporter",
                              "-o",
                              "--out",
                              "-d",
                              "--durations",
                              "-f",
                              "--input-file",
                              "-a",
                              "--abort",
                              "-x",
                              "--abortx",
                              "-l",
                              "--list-tests",
                              "--list-test-names-only",
                              "-t",
                              "--list-tags",
                              "--shard-count",
                              "--shard-index",
                              "--wait-for-keypress"},
                             "Catch2");
  return {suite};
}

}  // namespace

const xml_stream::Dialect& catch2_dialect() {
  static constexpr xml_stream::Dialect dialect{
      .prepare = prepare,
      .most_name_bytes = std::numeric_limits<std::size_t>::max(),
      .is_loose = [](std::string_view name) { return is_loose_at_start(name) || name.ends_with('*'); },
      .selects = selects};
  return dialect;
}

Framework catch2_framework() {
  return {.name = "catch2",
          .recognises = recognises,
          .expand = check_arguments,
          .ship = xml_stream::ship_program,
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<xml_stream::ProgramRunner>(std::move(context.suite), catch2::list_tests,
                                                               catch2_dialect());
          }};
}

}  // namespace muster
