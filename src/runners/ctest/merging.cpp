#include "runners/ctest/merging.h"

#include <algorithm>
#include <array>
#include <set>

#include "runners/catch2/catch2.h"
#include "runners/ctest/arrangement.h"
#include "runners/ctest/command.h"
#include "runners/doctest/doctest.h"
#include "runners/googletest/googletest.h"

namespace muster::ctest {
namespace {

enum class Kind : std::uint8_t { googletest, catch2, doctest };

/// An entry whose first argument names one case of its program.
struct Case {
  Kind kind;
  std::string name;
};

/// The properties that mean the same for a case in a batch. A framework's own way to skip is one of them too.
constexpr std::array harmless_properties{"WORKING_DIRECTORY",
                                         "ENVIRONMENT",
                                         "ENVIRONMENT_MODIFICATION",
                                         "LABELS",
                                         "TIMEOUT",
                                         "COST",
                                         "DISABLED",
                                         "PROCESSORS",
                                         "RUN_SERIAL",
                                         "RESOURCE_LOCK",
                                         "DEF_SOURCE_LINE"};

/// Nothing if the text is a pattern: it has one of `special` with no backslash before it.
std::optional<std::string> unescaped(std::string_view text, std::string_view special) {
  std::string name;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (contains(special, text.substr(at, 1))) return std::nullopt;
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    name += text[at];
  }
  return name;
}

std::optional<Case> case_named_by(const Entry& entry) {
  const Strings& words = entry.command;
  if (words.size() < 2) return std::nullopt;
  const std::string value = words[1].substr(words[1].find('=') + 1);
  if (words[1].starts_with("--gtest_filter=")) {
    if (value.find_first_of("*?:-") != std::string::npos) return std::nullopt;
    return Case{Kind::googletest, value};
  }
  const bool is_doctest = words[1].starts_with("--test-case=");
  if (!is_doctest && (words[1].starts_with('-') || words[1].starts_with('~'))) return std::nullopt;
  const std::optional<std::string> name = is_doctest ? unescaped(value, "*?,") : unescaped(words[1], "*[,\"");
  // Discovery names an entry after its case.
  if (!name || name->empty() || !contains(entry.name, *name)) return std::nullopt;
  // Catch2 reports a name without the spaces around it.
  return is_doctest ? Case{Kind::doctest, *name} : Case{Kind::catch2, std::string(trim(*name))};
}

std::optional<Case> case_of(const Entry& entry) {
  std::optional<Case> found = case_named_by(entry);
  if (!found) return std::nullopt;
  for (const auto& [property, values] : entry.properties) {
    const bool is_own_skip = found->kind == Kind::googletest
                                 ? property == "SKIP_REGULAR_EXPRESSION" && values == Strings{"\\[  SKIPPED \\]"}
                                 : property == "SKIP_RETURN_CODE" && values == Strings{"4"};
    if (!is_own_skip && std::ranges::count(harmless_properties, property) == 0) return std::nullopt;
  }
  return found;
}

/// What the members of a group have in common.
Entry shared_part(const Entry& entry) {
  Entry shared{.command = entry.command};
  shared.command.erase(shared.command.begin() + 1);
  // doctest_discover_tests leaves an empty argument.
  if (shared.command.size() > 1 && shared.command[1].empty()) shared.command.erase(shared.command.begin() + 1);
  for (const char* property : {"WORKING_DIRECTORY", "ENVIRONMENT", "ENVIRONMENT_MODIFICATION"}) {
    shared.properties[property] = entry.list(property);
  }
  return shared;
}

/// Whether the framework's own runner would take this program with these arguments.
bool is_runnable(Kind kind, const Strings& command) {
  const Framework& framework = framework_named(kind == Kind::googletest ? "googletest"
                                               : kind == Kind::catch2   ? "catch2"
                                                                        : "doctest");
  if (!framework.recognises(command.front())) return false;
  try {
    framework.expand({.arguments = {command.begin() + 1, command.end()}}, {});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

const xml_stream::Dialect& dialect_of(Kind kind) { return kind == Kind::catch2 ? catch2_dialect() : doctest_dialect(); }

}  // namespace

bool DiscoveredCases::has(const Entry& entry, const std::string& program) {
  const std::optional<Case> found = case_of(entry);
  if (!found || found->kind != Kind::catch2) return found.has_value();
  // Any program may take a plain word.
  const auto [known, is_new] = is_catch2_.try_emplace(program, false);
  if (is_new) known->second = framework_named("catch2").recognises(program);
  return known->second;
}

std::vector<std::vector<Entry>> take_mergeable(std::vector<Entry>& entries) {
  std::set<std::string> awaited;
  for (const Entry& entry : entries) awaited.insert(entry.list("DEPENDS").begin(), entry.list("DEPENDS").end());
  std::map<std::pair<Kind, std::string>, std::map<std::string, std::size_t>> candidates;
  for (std::size_t position = 0; position < entries.size(); ++position) {
    const Entry& entry = entries[position];
    if (const std::optional<Case> found = case_of(entry); found && !awaited.contains(entry.name)) {
      candidates[{found->kind, pack(shared_part(entry))}].try_emplace(found->name, position);
    }
  }
  std::vector<std::vector<Entry>> groups;
  std::vector<std::optional<std::size_t>> group_of(entries.size());
  for (const auto& [shared, cases] : candidates) {
    if (cases.size() < 2 || !is_runnable(shared.first, unpack(shared.second).front().command)) continue;
    for (const auto& [name, position] : cases) group_of[position] = groups.size();
    groups.emplace_back();
  }
  std::vector<Entry> rest;
  for (std::size_t position = 0; position < entries.size(); ++position) {
    (group_of[position] ? groups[*group_of[position]] : rest).push_back(std::move(entries[position]));
  }
  entries = std::move(rest);
  return groups;
}

std::vector<TestCase> merged_tests(const std::vector<Entry>& group) {
  std::vector<TestCase> tests = arrange(group);
  const Kind kind = case_named_by(group.at(0)).value().kind;
  for (std::size_t position = 0; position < tests.size(); ++position) {
    TestCase& test = tests[position];
    test.selector = case_named_by(group[position]).value().name;
    if (kind == Kind::googletest) test.group = test.selector.substr(0, test.selector.find('.'));
  }
  if (kind != Kind::googletest) xml_stream::bind_lookalikes(tests, dialect_of(kind));
  return tests;
}

std::unique_ptr<Host> open_merged_host(const Entry& member, const SuiteContext& context, const Slot& slot) {
  const Kind kind = case_named_by(member).value().kind;
  platform::Command program = command_for(shared_part(member), context, slot);
  if (kind == Kind::googletest) return googletest_host(std::move(program), slot);
  return xml_stream::open_host(std::move(program), dialect_of(kind), slot);
}

void MergeAdvice::add(const Entry& entry, Seconds took_s, std::string_view output) {
  // Only GoogleTest says how long the case itself took. A process that is over this soon has mostly just started.
  constexpr Seconds quick_s = 0.05;
  total_s_ += took_s;
  const std::optional<Case> found = case_of(entry);
  const std::size_t end = output.rfind(" ms total)");
  if (found && found->kind == Kind::googletest && end != std::string_view::npos) {
    const std::size_t start = output.rfind('(', end) + 1;
    starting_s_ += took_s - parse_number(output.substr(start, end - start)).value_or(0) / 1000;
    ++cases_;
  } else if (found && took_s < quick_s && (contains(output, "Filters: ") || contains(output, "[doctest] "))) {
    starting_s_ += took_s;
    ++cases_;
  }
}

void MergeAdvice::give(Job& job) const {
  constexpr std::size_t fewest_cases = 20;
  constexpr Seconds least_saving_s = 1;
  if (cases_ < fewest_cases || starting_s_ < std::max(least_saving_s, total_s_ / 2)) return;
  job.note(
      "most of the time went on starting a process for each discovered case; --isolate source lets the cases of a "
      "program share one");
}

}  // namespace muster::ctest
