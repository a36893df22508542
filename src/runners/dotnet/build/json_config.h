#pragma once

// The JSON files that configure a .NET project or its test framework.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/file.h"

namespace muster::dotnet {

using JsonConfig = nlohmann::ordered_json;

/// Null if there is no such file, and discarded if it is not JSON. Comments and trailing commas are allowed.
JsonConfig read_json_config(const fs::path& file);

/// The value at a path such as "xunit.explicit", whatever the case of its keys. Empty if there is none.
std::string value_at(const JsonConfig& root, std::string_view path);

}  // namespace muster::dotnet
