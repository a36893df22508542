#include "runners/ctest/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "platform/files.h"
#include "runners/ctest/expressions.h"
#include "runners/ctest/project/build_folder.h"
#include "runners/ctest/project/json_files.h"

namespace muster::ctest {
namespace {

constexpr std::array options_with_values{"-C",
                                         "--build-config",
                                         "-R",
                                         "--tests-regex",
                                         "-E",
                                         "--exclude-regex",
                                         "-L",
                                         "--label-regex",
                                         "-LE",
                                         "--label-exclude",
                                         "-I",
                                         "--tests-information",
                                         "-FA",
                                         "--fixture-exclude-any",
                                         "-FS",
                                         "--fixture-exclude-setup",
                                         "-FC",
                                         "--fixture-exclude-cleanup",
                                         "--tests-from-file",
                                         "--exclude-from-file",
                                         "--resource-spec-file"};
constexpr std::array options_without_values{"-U", "--union", "--output-on-failure"};

bool is_among(std::string_view word, const auto& options) { return std::ranges::count(options, word) > 0; }

/// The project names its resource file in the first lines of its top test script.
std::optional<fs::path> resource_file(const Suite& suite) {
  if (const auto given = option_value(suite.arguments, {"--resource-spec-file"})) {
    return fs::path(suite.directory) / *given;
  }
  const std::optional<std::string> set =
      script_variable(fs::path(suite.target) / test_script, "CTEST_RESOURCE_SPEC_FILE");
  return set ? std::optional(fs::path(suite.target) / *set) : std::nullopt;
}

/// Without a resource file CTest runs tests as if they had no RESOURCE_GROUPS.
void add_resources(std::vector<Entry>& entries, const Suite& suite) {
  const std::optional<fs::path> file = resource_file(suite);
  const Strings resources = file ? read_resource_file(*file) : Strings();
  for (Entry& entry : entries) {
    if (!file) entry.properties.erase("RESOURCE_GROUPS");
    if (entry.has("RESOURCE_GROUPS")) entry.properties[resources_property] = resources;
  }
}

/// False if no test writes the resource file.
bool add_generated_resources(std::vector<Entry>& entries) {
  const auto generates = [](const Entry& entry) { return entry.has("GENERATED_RESOURCE_SPEC_FILE"); };
  const auto writer = std::ranges::find_if(entries, generates);
  if (writer == entries.end()) return false;
  const Strings& fixtures = writer->list("FIXTURES_SETUP");
  if (std::ranges::count_if(entries, generates) > 1 || fixtures.size() != 1) {
    throw InputError(writer->name + " must be the only test with GENERATED_RESOURCE_SPEC_FILE, and set one fixture up",
                     "CTest asks the same");
  }
  for (Entry& entry : entries) {
    if (!entry.has("RESOURCE_GROUPS")) continue;
    if (std::ranges::count(entry.list("FIXTURES_REQUIRED"), fixtures.front()) == 0) {
      throw InputError(entry.name + " has RESOURCE_GROUPS, but does not wait for the resource file",
                       "add " + fixtures.front() + " to its FIXTURES_REQUIRED");
    }
    entry.properties[generated_resources_property] = writer->list("GENERATED_RESOURCE_SPEC_FILE");
  }
  return true;
}

/// The shorter of the project's limit and the run's holds.
void add_default_time_limit(std::vector<Entry>& entries, const Suite& suite) {
  const Seconds limit = default_time_limit(suite.target).value_or(0);
  if (limit <= 0 || (suite.timeout_s > 0 && suite.timeout_s <= limit)) return;
  for (Entry& entry : entries) {
    if (!entry.has("TIMEOUT")) entry.properties["TIMEOUT"] = {fmt::format("{}", limit)};
  }
}

std::size_t most_groups(const fs::path& folder) {
  const auto part = [&](const char* name) { return parse_number(cached(folder, name).value_or("")); };
  const bool is_old = part("CMAKE_CACHE_MAJOR_VERSION") == 3 && part("CMAKE_CACHE_MINOR_VERSION") < 26;
  return is_old ? 9 : 31;
}

/// The limit is that of the project's CMake, which agents do not know. A leading star makes an expression faulty.
void spoil_oversized_expressions(std::vector<Entry>& entries, const Suite& suite) {
  const std::size_t most = most_groups(suite.target);
  for (Entry& entry : entries) {
    for (auto& [name, values] : entry.properties) {
      if (!name.ends_with("_REGULAR_EXPRESSION") && name != "TIMEOUT_AFTER_MATCH") continue;
      for (std::string& value : values) {
        if (count_groups(value) > most) value.insert(0, "*too many groups for CTest* ");
      }
    }
  }
}

}  // namespace

void check_options(const Strings& arguments) {
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    // Some versions of CTest take a value for it.
    const bool is_union = word == "-U" || word == "--union";
    if (is_union && at + 1 < arguments.size() && !arguments[at + 1].starts_with('-')) ++at;
    if (is_among(word, options_without_values)) continue;
    if (!is_among(word, options_with_values)) {
      throw InputError(word + " cannot be passed to CTest under Muster",
                       "pass only what chooses tests, such as -R, -E, -L or -C, each apart from its value; Muster has "
                       "its own -j, --timeout, --retries and --report");
    }
    if (++at == arguments.size()) throw InputError("CTest's option " + word + " needs a value");
  }
}

std::optional<std::string> option_value(const Strings& arguments, const Strings& spellings) {
  std::optional<std::string> value;
  for (std::size_t at = 0; at + 1 < arguments.size(); ++at) {
    if (is_among(arguments[at], spellings)) value = arguments[at + 1];
  }
  return value;
}

platform::Command listing_command(Launcher& launcher, const Suite& suite, const StringMap& environment) {
  platform::Command command{{cmake_tool(launcher, suite.target, "ctest", environment).string(), "--show-only=json-v1"},
                            suite.target,
                            environment};
  for (std::size_t at = 0; at < suite.arguments.size(); ++at) {
    // CTest runs in the build folder, but the user named files from elsewhere.
    const bool is_file =
        at > 0 && suite.arguments[at - 1].starts_with("--") && suite.arguments[at - 1].ends_with("-file");
    command.arguments.push_back(is_file ? (fs::path(suite.directory) / suite.arguments[at]).string()
                                        : suite.arguments[at]);
  }
  return command;
}

std::vector<Entry> entries_from(const platform::Completed& listing, const Suite& suite) {
  std::optional<std::vector<Entry>> entries = read_listing(listing.output);
  if (!listing.status.succeeded() || !entries) {
    throw HostFailure(listing.status.succeeded()
                          ? "CTest did not list the tests; Muster needs CMake 3.14 or later"
                          : fmt::format("CTest {} while listing the tests", describe(listing.status)),
                      listing.output);
  }
  if (!add_generated_resources(*entries)) add_resources(*entries, suite);
  add_default_time_limit(*entries, suite);
  spoil_oversized_expressions(*entries, suite);
  return std::move(*entries);
}

}  // namespace muster::ctest
