#include "runners/ctest/entry.h"

#include <fmt/core.h>

namespace muster::ctest {

const Strings& Entry::list(const std::string& property) const {
  static const Strings none;
  const auto found = properties.find(property);
  return found != properties.end() ? found->second : none;
}

std::optional<double> Entry::number(const std::string& property) const {
  return has(property) ? parse_number(list(property).front()) : std::nullopt;
}

// Each value is "key=value" and a NUL, which no CMake string holds.
std::string pack(const Entry& entry) {
  std::string packed;
  const auto add = [&](std::string_view key, const Strings& values) {
    for (const std::string& value : values) packed += fmt::format("{}={}{}", key, value, '\0');
  };
  add("name", {entry.name});
  add("command", entry.command);
  for (const auto& [property, values] : entry.properties) add(property, values);
  return packed;
}

std::vector<Entry> unpack(std::string_view packed_entries) {
  std::vector<Entry> entries;
  for (const std::string& item : split(packed_entries, '\0')) {
    const std::size_t equals = item.find('=');
    const std::string key = item.substr(0, equals);
    if (key == "name") {
      entries.push_back({.name = item.substr(equals + 1)});
    } else if (!entries.empty() && equals != std::string::npos) {
      (key == "command" ? entries.back().command : entries.back().properties[key]).push_back(item.substr(equals + 1));
    }
  }
  return entries;
}

}  // namespace muster::ctest
