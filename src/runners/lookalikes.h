#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "model/test_case.h"

namespace muster {

/// Positions of two tests, of which a framework runs the second too when it is asked for the first.
using Lookalikes = std::vector<std::pair<std::size_t, std::size_t>>;

/// Has such tests selected together and kept in one batch, so that each runs once and is reported.
void keep_together(std::vector<TestCase>& tests, const Lookalikes& lookalikes);

}  // namespace muster
