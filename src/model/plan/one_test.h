#pragma once

// The usual conditions of a filter ignore case, and a runner may give them other values than a test's name. This one
// matches exactly one test of one source, or one of its cases.

#include <string_view>

#include "model/plan/plan.h"

namespace muster {

inline constexpr std::string_view one_test_property = "exacttest";

/// The rule that a controller adds to a plan for a test that its project has in quarantine.
Rule project_quarantine(std::string_view source, std::string_view name);
bool is_project_quarantine(const Rule& rule);

/// `value` is the condition's, with its percent-encoding undone.
bool names_one_test(std::string_view value, std::string_view source, std::string_view name,
                    std::string_view case_suffix);

}  // namespace muster
