#pragma once

#include <vector>

#include "runners/framework.h"

namespace muster::go {

/// The keys of Suite::options that `build_packages` fills in.
inline constexpr const char* module_option = "module";  ///< The folder that has go.mod.
inline constexpr const char* tests_option = "listed";   ///< The package's tests in their order, one a line.

/// Builds and vets the packages in and below the suite's folder, as `go test ./...` does. Returns a suite for each that
/// has test files, with its test program as the target.
std::vector<Suite> build_packages(const Suite& asked, const TargetOptions& options);

}  // namespace muster::go
