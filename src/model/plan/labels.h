#pragma once

// A run's labels say what it tested, and why. Muster fills in those named here, and users add their own.

#include <string>

#include "base/text.h"

namespace muster {

inline constexpr const char* commit_label = "commit";
inline constexpr const char* branch_label = "branch";
inline constexpr const char* dirty_label = "dirty";  ///< "true" if tracked files differ from the commit, or "false".
inline constexpr const char* ci_url_label = "ci_url";

bool is_label_value(std::string_view value);

/// Throws InputError for labels that a run may not have.
void validate_labels(const StringMap& labels);

/// Reads texts such as "branch=main". Throws InputError.
StringMap parse_labels(const Strings& texts);

}  // namespace muster
