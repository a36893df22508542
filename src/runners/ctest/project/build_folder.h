#pragma once

// A CMake project on disk: its build folders, and what CMake has written in them.

#include <optional>
#include <string>

#include "runners/ctest/entry.h"
#include "runners/framework.h"

namespace muster::ctest {

inline constexpr const char* test_script = "CTestTestfile.cmake";

/// A build folder, or a folder of one, or a project's source folder.
bool recognises(const fs::path& target);

/// Where CTest may run for a target: a build folder itself, or a source folder's mirror in each build that has tests.
std::vector<fs::path> test_folders_of(const fs::path& target);

/// The only one of those. Throws InputError saying what to do.
fs::path test_folder_for(const fs::path& target);

/// A variable of the CMakeCache.txt in or above `folder`.
std::optional<std::string> cached(const fs::path& folder, const std::string& name);

/// The value in a script's `set(NAME "value")`, if it has such a line.
std::optional<std::string> script_variable(const fs::path& script, const std::string& name);

/// The limit for tests without a TIMEOUT, if the project has included CTest, which writes DART_TESTING_TIMEOUT down.
std::optional<Seconds> default_time_limit(const fs::path& folder);

/// "cmake" or "ctest": the one that configured `folder`, or else the one on the PATH. Throws Error.
fs::path cmake_tool(Launcher& launcher, const fs::path& folder, const std::string& name, const StringMap& environment);

/// Asks CTest on the client. Throws HostFailure.
std::vector<Entry> list_entries(const Suite& suite);

/// Brings the programs of the build that `folder` belongs to up to date. Throws Error.
void build(const fs::path& folder, const std::optional<std::string>& configuration, const TargetOptions& options);

/// The source tree less what git ignores, and the build tree less what only a build needs unless `tests_build`.
void ship_trees(const fs::path& folder, const Strings& files, bool tests_build, Shipment& shipment);

}  // namespace muster::ctest
