#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace muster::ctest {

/// One `add_test`, with the client's paths.
struct Entry {
  std::string name;
  Strings command;  ///< Empty if CTest did not find the program.

  /// Under CTest's names, each value as a list. TIMEOUT_AFTER_MATCH is its time and then its patterns; each of
  /// RESOURCE_GROUPS is "type:slots,type:slots".
  std::map<std::string, Strings> properties;

  /// Empty when absent.
  const Strings& list(const std::string& property) const;
  std::optional<double> number(const std::string& property) const;
  bool has(const std::string& property) const { return !list(property).empty(); }
};

/// Muster's own property of an entry with RESOURCE_GROUPS: what a machine has, each as "type:id:slots".
inline constexpr const char* resources_property = "resources";

/// In its place, the file that a set-up test writes.
inline constexpr const char* generated_resources_property = "generated resources";

/// Muster's own property of an entry that others come after, and that may therefore leave a server for them.
inline constexpr const char* awaited_property = "awaited";

/// Muster's own property of an entry that builds in a configured folder: the programs that such a build calls.
inline constexpr const char* build_tools_property = "build tools";

/// Entries travel to agents as text, so that agents need no CTest.
std::string pack(const Entry& entry);
std::vector<Entry> unpack(std::string_view packed_entries);

}  // namespace muster::ctest
