#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "base/text.h"

namespace muster::go {

/// The names of tests, by their package's import path.
using TestsByPackage = std::map<std::string, Strings>;

/// Adds the package whose tests this generated source starts, unless it has an unknown form. Asking the program would
/// run its TestMain once more than `go test` does.
void read_test_main(const fs::path& source, TestsByPackage& tests);

}  // namespace muster::go
