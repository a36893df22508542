#pragma once

#include <array>
#include <string_view>

namespace muster::javascript {

/// One of the frameworks that run under Node.js.
struct Tool {
  std::string_view runner;  ///< Also its command, the start of its settings file's name, and its shim's name.
  std::string_view title;
  std::string_view package;
  int oldest_major = 0;
  int oldest_minor = 0;
  bool lists_files = true;  ///< Otherwise it lists each test.
};

inline constexpr Tool jest{"jest", "Jest", "jest", 29, 5};
inline constexpr Tool vitest{"vitest", "Vitest", "vitest", 3, 2};
inline constexpr Tool playwright{"playwright", "Playwright", "@playwright/test", 1, 49, false};
inline constexpr std::array tools{&jest, &vitest, &playwright};

/// Set when `--changed` observes a suite's processes. Each then does one thing: it lists, or it runs one unit.
inline constexpr const char* observed_variable = "MUSTER_NODE_OBSERVED";

/// Null for any other runner.
constexpr const Tool* tool_named(std::string_view runner) {
  for (const Tool* tool : tools) {
    if (tool->runner == runner) return tool;
  }
  return nullptr;
}

}  // namespace muster::javascript
