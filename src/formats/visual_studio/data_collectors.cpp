#include "formats/visual_studio/data_collectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include "base/error.h"

namespace muster::visual_studio {
namespace {

constexpr std::string_view own_prefix = "datacollector://muster/";
constexpr std::string_view hang_setting = "CollectDumpOnTestSessionHang";
constexpr Seconds usual_hang_limit_s = 3600;

struct Adapter {
  std::string_view uri_part;
  std::string_view name;
  std::string_view counterpart;
};

constexpr std::array adapters{Adapter{"/systeminfo/", "System Information", "system-info"},
                              Adapter{"/eventlog/", "Event Log", "system-log"},
                              Adapter{"/videorecorder/", "Screen and Voice Recorder", "video"},
                              Adapter{"/codecoverage/", "Code Coverage", "coverage"},
                              Adapter{"/coverletcodecoverage/", "XPlat Code Coverage", "coverage"},
                              Adapter{"/blame/", "Blame", "stacks"},
                              Adapter{"/tracedebugger/", "IntelliTrace", ""},
                              Adapter{"/testimpact/", "Test Impact", ""},
                              Adapter{"/actionlog/", "Action Log", ""},
                              Adapter{"/httpproxy/", "ASP.NET Client Proxy", ""},
                              Adapter{"/aspnetprofiler/", "ASP.NET Profiler", ""},
                              Adapter{"/networkemulation/", "Network Emulation", ""}};

const Adapter* identify(const Setting& collector) {
  const std::string uri = lower(collector.text("uri"));
  for (const Adapter& adapter : adapters) {
    const bool by_uri = uri.starts_with("datacollector://microsoft/") && contains(uri, adapter.uri_part);
    if (by_uri || (uri.empty() && equal_ignoring_case(collector.text("friendlyName"), adapter.name))) return &adapter;
  }
  return nullptr;
}

bool is_enabled_as(const Setting& collector, std::string_view uri_part) {
  const Adapter* adapter = identify(collector);
  return adapter != nullptr && adapter->uri_part == uri_part && collector.flag("enabled").value_or(true);
}

/// The system log keeps the least severe of the event log's entry types, and all above it.
std::string priority_for(const std::string& entry_types) {
  const std::string types = lower(entry_types);
  if (types.empty() || contains(types, "information") || contains(types, "successaudit")) return "info";
  return contains(types, "warning") ? "warning" : "err";
}

void configure(const Setting& item, const Adapter& adapter, MachineUse use, CollectorSettings& settings) {
  const std::string name = item.name() == "Setting" ? item.text("name") : item.name();
  if (settings.kind == "system-log" && name == "EntryTypes") {
    settings.options["priority"] = priority_for(item.text("value"));
  } else if (settings.kind == "video" && name == "MediaRecorder") {
    const bool always = use == MachineUse::watching || item.flag("sendRecordedMediaForPassedTestCase").value_or(true);
    settings.options["keep"] = always ? "always" : "failure";
  } else if (settings.kind != "coverage" && (settings.kind != "stacks" || name != hang_setting)) {
    item.note_no_equivalent(fmt::format("the setting {} of {}", name, adapter.name));
  }
}

/// Any of Muster's own, as "datacollector://muster/log" with a Setting for each option.
CollectorSettings read_own(const Setting& collector, MachineUse use) {
  const std::string rest = lower(collector.text("uri")).substr(own_prefix.size());
  CollectorSettings settings{rest.substr(0, rest.find('/'))};
  for (const Setting& option : collector.all("Configuration/Setting")) {
    set_option(settings, option.required("name"), option.text("value"));
  }
  collector.at([&] { check_collector(settings, use); });
  return settings;
}

std::optional<CollectorSettings> translate(const Setting& collector, MachineUse use) {
  const Adapter* adapter = identify(collector);
  if (adapter == nullptr || adapter->counterpart.empty()) {
    const std::string label = collector.text(collector.text("friendlyName").empty() ? "uri" : "friendlyName");
    collector.note_no_equivalent(fmt::format("the data collector {}", adapter != nullptr ? adapter->name : label));
    return std::nullopt;
  }
  CollectorSettings settings{std::string(adapter->counterpart)};
  if (use == MachineUse::watching && (settings.kind == "coverage" || settings.kind == "stacks")) {
    collector.note_no_equivalent(fmt::format("{} on a role that runs no tests", adapter->name));
    return std::nullopt;
  }
  if (settings.kind == "system-log") settings.options["keep"] = "always";
  for (const Setting& configuration : collector.all("Configuration")) {
    for (const Setting& item : configuration.all()) configure(item, *adapter, use, settings);
  }
  return settings;
}

Seconds hang_limit_in(const Setting& setting) {
  Seconds limit = usual_hang_limit_s;
  if (!setting.text("TestTimeout").empty()) setting.at([&] { limit = parse_hang_limit(setting.text("TestTimeout")); });
  return limit;
}

}  // namespace

Seconds parse_hang_limit(const std::string& written) {
  const std::string text = lower(written);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number(text.substr(0, digits));
  const std::string_view unit = trim(std::string_view(text).substr(digits));
  if (number && (unit.empty() || unit == "ms" || unit.starts_with("mil"))) return *number / 1000;
  for (const auto& [letter, length] : {std::pair{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}}) {
    if (number && unit.starts_with(letter)) return *number * length;
  }
  throw InputError(fmt::format("Blame's TestTimeout is \"{}\"", text), "write a time such as 90s or 2min");
}

std::optional<Seconds> hang_limit_of(const Setting& collector) {
  const Adapter* adapter = identify(collector);
  if (adapter == nullptr || adapter->counterpart != "stacks" || !collector.flag("enabled").value_or(true)) return {};
  const std::vector<Setting> limits = collector.all(fmt::format("Configuration/{}", hang_setting));
  return limits.empty() ? std::nullopt : std::optional(hang_limit_in(limits.back()));
}

bool emulates_network(const Setting& collector) { return is_enabled_as(collector, "/networkemulation/"); }

bool analyses_test_impact(const Setting& collector) { return is_enabled_as(collector, "/testimpact/"); }

bool is_known_collector(const std::string& name_or_uri) {
  const std::string name = lower(trim(name_or_uri));
  return name.starts_with(own_prefix) || name.starts_with("datacollector://microsoft/") ||
         std::ranges::any_of(adapters, [&](const Adapter& adapter) { return lower(adapter.name) == name; });
}

std::vector<CollectorSettings> read_data_collectors(const Setting& parent, MachineUse use) {
  std::vector<CollectorSettings> collectors;
  for (const Setting& collector : parent.all("DataCollectors/DataCollector")) {
    if (!collector.flag("enabled").value_or(true)) continue;
    if (use == MachineUse::testing && analyses_test_impact(collector)) continue;
    if (lower(collector.text("uri")).starts_with(own_prefix)) {
      collectors.push_back(read_own(collector, use));
    } else if (std::optional<CollectorSettings> settings = translate(collector, use)) {
      collectors.push_back(std::move(*settings));
    }
  }
  return collectors;
}

}  // namespace muster::visual_studio
