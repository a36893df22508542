#pragma once

#include "base/file.h"
#include "reports/run_view.h"

namespace muster::cli {

/// Merges the agents' coverage, if `view` has any among the artifacts saved in `folder`, and adds a note with the
/// total. Throws, and writes nothing, if a part is missing or cannot be read.
void merge_coverage(RunView& view, const fs::path& folder);

}  // namespace muster::cli
