#pragma once

// What GoogleTest's default printer writes around the tests.

#include <string_view>

namespace muster::googletest {

inline constexpr std::string_view run_marker = "[ RUN      ] ";
inline constexpr std::string_view ok_marker = "[       OK ] ";
inline constexpr std::string_view failed_marker = "[  FAILED  ] ";
inline constexpr std::string_view skipped_marker = "[  SKIPPED ] ";

/// Whether GoogleTest printed this line to mark its progress.
inline bool is_banner(std::string_view line) {
  return line.empty() || line.starts_with("Note: Google Test filter") || line.starts_with("[----------]") ||
         line.starts_with("[==========]") || line.starts_with("Running main() from") ||
         line.starts_with("[  PASSED  ]");
}

}  // namespace muster::googletest
