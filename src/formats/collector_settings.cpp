#include "formats/collector_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace muster {
namespace {

constexpr Seconds shortest_interval_s = 0.01;

struct Kind {
  CollectorKind kind;
  std::string name;
  Strings periods;  ///< The values that `per` may have, the default first.
  Strings options;
  bool needs_tests = false;
};

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> all{
      {CollectorKind::system_info, "system-info", {"run", "test"}},
      {CollectorKind::counters, "counters", {"run", "test"}, {"interval"}},
      {CollectorKind::system_log, "system-log", {"test", "run"}, {"priority", "unit"}},
      {CollectorKind::log, "log", {"test", "run"}, {"path"}},
      {CollectorKind::stacks, "stacks", {"test"}, {}, true},
      {CollectorKind::screenshot, "screenshot", {"test", "run"}},
      {CollectorKind::video, "video", {"test", "run"}},
      {CollectorKind::coverage, "coverage", {"run"}, {"tool"}, true},
      {CollectorKind::command, "command", {"run", "test"}, {"name", "start", "run", "stop"}}};
  return all;
}

const Kind& kind_named(const std::string& name) {
  const auto found = std::ranges::find(kinds(), name, &Kind::name);
  if (found != kinds().end()) return *found;
  throw InputError(fmt::format("there is no collector \"{}\"", name), suggestion(name, collector_names()));
}

void check_choice(const CollectorSettings& settings, const std::string& option, const Strings& choices) {
  for (const std::string& value : list_option_of(settings, option)) {
    if (std::ranges::count(choices, value) > 0) continue;
    throw InputError(fmt::format("the collector {} cannot have {} = \"{}\" here", settings.kind, option, value),
                     "write " + join(choices, " or "));
  }
}

void check_any_of(const CollectorSettings& settings, const Strings& options) {
  if (std::ranges::all_of(options, [&](const std::string& name) { return option_of(settings, name).empty(); })) {
    throw InputError(fmt::format("the collector {} needs `{}`", settings.kind, join(options, "` or `")),
                     fmt::format(R"(write {{ kind = "{}", {} = "..." }})", settings.kind, options.front()));
  }
}

}  // namespace

CollectorKind collector_kind(const std::string& name) { return kind_named(name).kind; }

Strings collector_names() {
  Strings names;
  for (const Kind& kind : kinds()) names.push_back(kind.name);
  return names;
}

void check_collector(const CollectorSettings& settings, MachineUse use) {
  const Kind& kind = kind_named(settings.kind);
  Strings known = kind.options;
  known.insert(known.end(), {"per", "keep"});
  for (const auto& [name, value] : settings.options) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError(fmt::format("the collector {} has no option \"{}\"", kind.name, name), suggestion(name, known));
  }
  const bool watching = use == MachineUse::watching;
  if (watching && kind.needs_tests) {
    throw InputError(fmt::format("the collector {} needs tests, and a [[role]] runs none", kind.name),
                     "move it to `collect` in [run]");
  }
  check_choice(settings, "per", watching ? Strings{"run"} : kind.periods);
  check_choice(settings, "keep",
               watching || kind.name == "coverage" ? Strings{"always"} : Strings{"always", "failure"});
  check_choice(settings, "tool", {"gcov", "coverage.py", "coverlet"});
  check_choice(settings, "priority", {"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"});
  if (kind.name == "log") check_any_of(settings, {"path"});
  if (kind.name == "command") check_any_of(settings, {"start", "run", "stop"});
  if (parse_duration(option_of(settings, "interval", "1s")) < shortest_interval_s) {
    throw InputError("the interval of counters is at least " + format_duration(shortest_interval_s));
  }
}

void set_option(CollectorSettings& settings, const std::string& name, const std::string& text) {
  Strings items = is_command_option(name) ? Strings{"sh", "-c"} : list_option_of(settings, name);
  items.push_back(text);
  settings.options[name] = join(items, {&option_separator, 1});
}

CollectorSettings parse_collector(std::string_view text) {
  const std::size_t colon = text.find(':');
  CollectorSettings settings{std::string(text.substr(0, colon))};
  for (const std::string& part : colon == std::string_view::npos ? Strings() : split(text.substr(colon + 1), ',')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("\"{}\" is not an option of a collector", part), "write log:path=FILE,keep=always");
    }
    set_option(settings, part.substr(0, equals), part.substr(equals + 1));
  }
  check_collector(settings, MachineUse::testing);
  return settings;
}

bool is_per_test(const CollectorSettings& settings, MachineUse use) {
  return use == MachineUse::testing && option_of(settings, "per", kind_named(settings.kind).periods.front()) == "test";
}

bool is_kept_always(const CollectorSettings& settings, MachineUse use) {
  return option_of(settings, "keep", is_per_test(settings, use) ? "failure" : "always") == "always";
}

bool is_command_option(std::string_view name) { return name == "start" || name == "run" || name == "stop"; }

std::string option_of(const CollectorSettings& settings, const std::string& name, const std::string& otherwise) {
  const auto found = settings.options.find(name);
  return found != settings.options.end() ? found->second : otherwise;
}

Strings list_option_of(const CollectorSettings& settings, const std::string& name) {
  const std::string items = option_of(settings, name);
  return items.empty() ? Strings() : split(items, option_separator);
}

}  // namespace muster
