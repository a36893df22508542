#pragma once

// A run's labels say what it tested, and why. Muster fills in those named here, and users add their own.

#include <string>

#include "base/text.h"

namespace muster {

inline constexpr const char* commit_label = "commit";
inline constexpr const char* branch_label = "branch";
inline constexpr const char* dirty_label = "dirty";  ///< "true" if tracked files differ from the commit, or "false".

/// Where in its repository a run's plan is, unless at the top. Sources are named from there, so tests of two folders
/// may have the same names.
inline constexpr const char* folder_label = "folder";

inline std::string folder_in(const StringMap& labels) {
  return labels.contains(folder_label) ? labels.at(folder_label) : "";
}
inline constexpr const char* ci_url_label = "ci_url";

bool is_label_value(std::string_view value);

/// Throws InputError for labels that a run may not have.
void validate_labels(const StringMap& labels);

/// Reads texts such as "branch=main". Throws InputError.
StringMap parse_labels(const Strings& texts);

}  // namespace muster
