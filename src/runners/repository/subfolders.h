#pragma once

#include <functional>

#include "base/file.h"

namespace muster {

/// Calls `visit` with `top` and then with each folder below it that may hold a project of the repository's own, the
/// outer ones first. `visit` returns whether anything has been found so far; a search that finds nothing gives up.
void visit_project_folders(const fs::path& top, const std::function<bool(const fs::path&)>& visit);

}  // namespace muster
