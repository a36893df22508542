#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace muster {

bool has_wildcard(std::string_view pattern);

/// Whether one file name matches a pattern of `*` and `?`.
bool name_matches(std::string_view pattern, std::string_view name);

/// The existing paths that match an absolute pattern, sorted. `**` stands for any depth of folders, and `{a,b}` for
/// either. A folder that ends a match is returned without what it holds. Throws InputError for a pattern that would
/// cost too much.
std::vector<fs::path> glob(const std::string& pattern);

}  // namespace muster
