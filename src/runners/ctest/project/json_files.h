#pragma once

#include <string_view>
#include <vector>

#include "base/file.h"
#include "runners/ctest/entry.h"

namespace muster::ctest {

/// Reads the output of `ctest --show-only=json-v1`. Nothing if there is no listing in it.
std::optional<std::vector<Entry>> read_listing(std::string_view output);

/// Reads a resource specification file into the form of `resources_property`. Throws InputError.
Strings read_resource_file(const fs::path& file);

}  // namespace muster::ctest
