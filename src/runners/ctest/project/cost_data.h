#pragma once

#include <vector>

#include "base/file.h"
#include "model/test_case.h"

namespace muster::ctest {

/// Gives tests without a COST the mean duration that ctest has recorded for them in `folder`, if it has run there.
void recall_costs(const fs::path& folder, std::vector<TestCase>& tests);

}  // namespace muster::ctest
