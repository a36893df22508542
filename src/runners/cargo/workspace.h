#pragma once

#include <vector>

#include "runners/framework.h"

namespace muster::cargo {

/// The keys of Suite::options that `build_workspace` fills in. Lists have one item a line.
inline constexpr const char* root_option = "root";
inline constexpr const char* builds_option = "builds";         ///< Cargo's target folder.
inline constexpr const char* outputs_option = "outputs";       ///< What a build made that its tests may use.
inline constexpr const char* libraries_option = "libraries";   ///< Folders with shared libraries.
inline constexpr const char* threads_option = "test threads";  ///< Absent unless the user has chosen a number.
inline constexpr const char* doc_tests_option = "doc tests";   ///< Marks the suite that has them.
inline constexpr const char* own_harness_option = "own harness";

/// Builds the tests of the package or workspace in the suite's folder. Returns a suite for each test program, and one
/// for the doc tests if there are any.
std::vector<Suite> build_workspace(const Suite& asked, const TargetOptions& options);

}  // namespace muster::cargo
